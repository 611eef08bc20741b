# The workers decide what is an alert. These rules pass each open one on, under its own id
# and with its own severity. One that is acknowledged or muted has no series, so it ends here.
#
# The series vanish while the alerts stage moves to another worker, or while every worker is down.
# So each rule keeps what it has fired (ALERTS) until that stage is seen again.
groups:
  - name: reviewpulse-products
    rules:
      # One series for each id. The product's name is left out: a label that changed would page again.
      - record: id:reviewpulse_alert_firing:max
        expr: |
          topk by (job, id) (1,
            max by (job, id, kind, severity, product_id, category, group, problem, segment, words) (
              max_over_time(reviewpulse_alert_firing{job=~"reviewpulse.*"}[2m])
              or on (job, id)
              ALERTS{job=~"reviewpulse.*", alertname=~"ReviewPulse.+", id!=""}
              unless on (job) reviewpulse_alerts_open{job=~"reviewpulse.*"}
            )
          )

      - alert: ReviewPulseSafety
        expr: id:reviewpulse_alert_firing:max{job=~"reviewpulse.*", kind="safety"}
        labels: {severity: '{{ or $labels.severity "critical" }}'}
        annotations:
          summary: 'Reviews report that {{ or $labels.product_id $labels.category }} is unsafe.'
          product: &product >-
            {{ range printf "topk(1, reviewpulse_alert_firing{job=%q,id=%q})" $labels.job $labels.id | query -}}
            {{ .Labels.product_name }}{{ end }}
          runbook: docs/runbook.md#reviewpulsesafety

      - alert: ReviewPulseIncident
        expr: id:reviewpulse_alert_firing:max{job=~"reviewpulse.*", kind="shift", product_id=""}
        labels: {severity: '{{ or $labels.severity "critical" }}'}
        annotations:
          summary: >-
            Complaints about {{ or $labels.problem $labels.group }} rose for many products
            {{- if ne $labels.category "*" }} in {{ $labels.category }}{{ end }}
            {{- with $labels.segment }} ({{ . }}){{ end }}.
          description: >-
            {{ range printf "max(reviewpulse_alert_products{job=%q,id=%q}) > 0" $labels.job $labels.id | query -}}
            {{ .Value }} products so far.{{ end }}
          runbook: docs/runbook.md#reviewpulseincident

      - alert: ReviewPulseShift
        expr: id:reviewpulse_alert_firing:max{job=~"reviewpulse.*", kind="shift", product_id!=""}
        labels: {severity: '{{ or $labels.severity "warning" }}'}
        annotations:
          summary: >-
            Complaints about {{ or $labels.problem $labels.group }} rose for {{ $labels.product_id }}
            {{- with $labels.segment }} ({{ . }}){{ end }}.
          product: *product
          description: >-
            {{ range printf "max(reviewpulse_alert_observed_rate{job=%q,id=%q})" $labels.job $labels.id | query -}}
            Their rate is now {{ printf "%.2f" .Value | humanizePercentage }}.{{ end }}
            {{- range printf "max(reviewpulse_alert_usual_rate{job=%q,id=%q})" $labels.job $labels.id | query }}
            The usual rate is {{ printf "%.3f" .Value | humanizePercentage }}.{{ end }}
          runbook: docs/runbook.md#reviewpulseshift

      - alert: ReviewPulseEmerging
        expr: id:reviewpulse_alert_firing:max{job=~"reviewpulse.*", kind="emerging"}
        labels: {severity: '{{ or $labels.severity "warning" }}'}
        annotations:
          summary: 'A new complaint is growing for {{ or $labels.product_id $labels.category }}: {{ $labels.words }}'
          product: *product
          runbook: docs/runbook.md#reviewpulseemerging

      - alert: ReviewPulseAlertsHidden
        expr: |
          max by (job, kind) (
            max_over_time(reviewpulse_alerts_hidden{job=~"reviewpulse.*"}[30m]) > 0
            or
            ALERTS{job=~"reviewpulse.*", alertname="ReviewPulseAlertsHidden"}
            unless on (job) reviewpulse_alerts_open{job=~"reviewpulse.*"}
          )
        labels: {severity: critical}
        annotations:
          summary: More {{ $labels.kind }} alerts are open than Prometheus is shown.
          runbook: docs/runbook.md#reviewpulsealertshidden
