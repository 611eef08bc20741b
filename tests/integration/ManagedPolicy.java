import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.AlterConfigPolicy;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Limits like those of a hosted Kafka, for topics whose names start with "managed". */
public class ManagedPolicy implements CreateTopicPolicy, AlterConfigPolicy {
    private static final Set<String> EDITABLE = Set.of(
        "cleanup.policy", "max.message.bytes", "retention.bytes", "retention.ms",
        "max.compaction.lag.ms", "min.compaction.lag.ms", "delete.retention.ms");

    public void validate(CreateTopicPolicy.RequestMetadata request) {
        check(request.topic(), request.configs());
    }

    public void validate(AlterConfigPolicy.RequestMetadata request) {
        check(request.resource().name(), request.configs());
    }

    private void check(String topic, Map<String, String> configs) {
        long largest = Long.parseLong(configs.getOrDefault("max.message.bytes", "0"));
        boolean allowed = EDITABLE.containsAll(configs.keySet()) && largest <= 8 << 20;
        if (topic.startsWith("managed") && !allowed) {
            throw new PolicyViolationException("Invalid config");
        }
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
