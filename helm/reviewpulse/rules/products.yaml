# The workers decide what is an alert. These rules pass each open one on, under its own id.
#
# The series vanish while the alerts stage moves to another worker, or while every worker is down.
# So each rule keeps what it has fired (ALERTS) until that stage is seen again.
groups:
  - name: reviewpulse-products
    rules:
      - record: id:reviewpulse_alert_firing:max
        expr: |
          max by (job, id, kind, product_id, category, group, words) (
            max_over_time(reviewpulse_alert_firing{job=~"reviewpulse.*"}[2m])
            or
            ALERTS{job=~"reviewpulse.*", alertname=~"ReviewPulse.+", id!=""}
            unless on (job) reviewpulse_alerts_open{job=~"reviewpulse.*"}
          )

      - alert: ReviewPulseSafety
        expr: id:reviewpulse_alert_firing:max{job=~"reviewpulse.*", kind="safety"}
        labels: {severity: critical}
        annotations:
          summary: 'A review reports that {{ or $labels.product_id $labels.category }} is unsafe.'
          runbook: docs/runbook.md#reviewpulsesafety

      - alert: ReviewPulseIncident
        expr: id:reviewpulse_alert_firing:max{job=~"reviewpulse.*", kind="shift", product_id=""}
        labels: {severity: critical}
        annotations:
          summary: >-
            Complaints about {{ $labels.group }} rose for many products in
            {{ if eq $labels.category "*" }}several categories{{ else }}{{ $labels.category }}{{ end }}.
          description: >-
            {{ range printf "max(reviewpulse_alert_products{job=%q,id=%q}) > 0" $labels.job $labels.id | query -}}
            {{ .Value }} products so far.{{ end }}
          runbook: docs/runbook.md#reviewpulseincident

      - alert: ReviewPulseShift
        expr: id:reviewpulse_alert_firing:max{job=~"reviewpulse.*", kind="shift", product_id!=""}
        labels: {severity: warning}
        annotations:
          summary: Complaints about {{ $labels.group }} rose for {{ $labels.product_id }}.
          description: >-
            {{ range printf "max(reviewpulse_alert_observed_rate{job=%q,id=%q})" $labels.job $labels.id | query -}}
            {{ printf "%.2f" .Value | humanizePercentage }} of its recent votes are negative.{{ end }}
            {{- range printf "max(reviewpulse_alert_usual_rate{job=%q,id=%q})" $labels.job $labels.id | query }}
            The usual rate is {{ printf "%.3f" .Value | humanizePercentage }}.{{ end }}
          runbook: docs/runbook.md#reviewpulseshift

      - alert: ReviewPulseEmerging
        expr: id:reviewpulse_alert_firing:max{job=~"reviewpulse.*", kind="emerging"}
        labels: {severity: warning}
        annotations:
          summary: 'A new complaint is growing for {{ or $labels.product_id $labels.category }}: {{ $labels.words }}'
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
