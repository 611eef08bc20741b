apiVersion: v2
name: reviewpulse
description: Aspect sentiment, topics and alerts for product reviews on Kafka
type: application
version: 0.3.0
appVersion: 0.3.0
# The retraining job's failure policy and the removal of state volumes need it.
kubeVersion: ">=1.27.0-0"
