apiVersion: 1
providers:
  - name: ReviewPulse
    type: file
    folder: ReviewPulse
    options:
      path: /etc/grafana/dashboards
