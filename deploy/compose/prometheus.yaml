global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules/*.yaml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  # One job for each pipeline, listing all its workers. The rules take any name that starts so.
  - job_name: reviewpulse
    static_configs:
      - targets: ["worker:6066"]
