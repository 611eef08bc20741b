"""ReviewPulse on Kafka: the Faust application and the command line."""
