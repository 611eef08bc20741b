# Built from deploy/Dockerfile, and pushed where your cluster can pull it.
image: reviewpulse:0.3.0
imagePullSecrets: []

# More workers than the input topic has partitions add no speed.
replicas: 2

# Any setting in docs/settings.md that is neither a secret nor a TLS file.
settings:
  # Required: HOST:PORT, or several with commas between.
  broker: ""
  pipeline: reviews
  host: 0.0.0.0
  port: 6066

# References to your own Secrets, each as {name: SECRET, key: KEY}:
#   sasl_username, sasl_password, schema_registry_url, page_token
#   notify: Apprise URLs, or the list in JSON, as in docs/notifications.md
#   tls_ca_file, tls_cert_file, tls_key_file, tls_key_password
#   aws_access_key_id, aws_secret_access_key
secrets: {}

# A ReadWriteMany claim to keep published bundles in, in place of an S3 `settings.store`.
storeClaim: ""

# Each worker's copy of the state. Kafka holds the original, so a lost one only costs a restore.
state:
  persistent: true
  size: 10Gi
  storageClass: ""

# A worker fills one core, so add workers and not cores. The limit has room for a second bundle.
resources:
  requests: {cpu: "1", memory: 1200Mi}
  limits: {memory: 2Gi}

# For the workers and the retraining job. A null removes a key, as OpenShift needs for the ids.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
serviceAccountName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
# Variables such as AWS_ENDPOINT_URL, and volumes for files that settings name.
env: {}
volumes: []
volumeMounts: []

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Scales from `replicas` upward by the input's lag. Needs KEDA.
autoscaling:
  enabled: false
  maxReplicas: 4
  # About 20 seconds of work.
  lagPerWorker: 50000

# These two need the Prometheus Operator. Give the labels that your Prometheus selects them by.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}
  # By alert name, such as ReviewPulseInputQuiet: {for: 1h, labels: {severity: critical}}.
  # `enabled: false` leaves one out.
  alerts: {}

# A ConfigMap for Grafana's sidecar. One release is enough: each dashboard shows any pipeline.
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}

# Runs `reviewpulse retrain`. Needs `settings.store` or `storeClaim`.
retrain:
  enabled: false
  image: reviewpulse-training:0.3.0
  schedule: "0 3 * * 0"
  timeZone: Etc/UTC
  args: [--days, "30"]
  deadlineSeconds: 21600
  # In place of the workers' own, such as keys that may write to the store.
  secrets: {}
  resources:
    requests: {cpu: "2", memory: 4Gi, ephemeral-storage: 2Gi}
    limits: {memory: 6Gi}
