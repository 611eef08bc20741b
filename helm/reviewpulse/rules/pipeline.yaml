# While none of these fires, no product alert is being missed.
#
# A job is one pipeline. Conditions are averaged over minutes, so that a rebalance does not raise
# an alert, and a worker that comes up for a moment does not end one.
groups:
  - name: reviewpulse-pipeline
    rules:
      # 0 also for a job whose targets are gone.
      - record: job:reviewpulse_ready:max
        expr: |
          max by (job) (reviewpulse_ready{job=~"reviewpulse.*"})
          or
          0 * (
            group by (job) (last_over_time(up{job=~"reviewpulse.*"}[1d]))
            or on () absent(up{job=~"reviewpulse.*"})
          )

      # A rolling restart keeps partitions moving for as long as it lasts. That does not excuse
      # a worker that starts again and again, workers that never get ready, or an earlier fault.
      - record: job:reviewpulse_starting:group
        expr: |
          group by (job) (
            time() - process_start_time_seconds{job=~"reviewpulse.*"} < 300
            unless on (job) changes(process_start_time_seconds{job=~"reviewpulse.*"}[1h]) > 2
          )
          and max_over_time(job:reviewpulse_ready:max[20m]) == 1
          unless on (job)
          ALERTS{job=~"reviewpulse.*", alertname=~"ReviewPulse(Down|Stalled)", alertstate="firing"}

      # 1 if a partition has no running task, if tasks hang or keep failing, or if input waits
      # and nothing comes of it.
      - record: job_stage:reviewpulse_stalled:bool
        expr: |
          group by (job, stage) (
            reviewpulse_tasks_waiting{job=~"reviewpulse.*"} > 0
            or
            sum by (job, stage) (reviewpulse_tasks{job=~"reviewpulse.*"})
              < max by (job, stage) (reviewpulse_partitions{job=~"reviewpulse.*"})
            or
            reviewpulse_tasks{job=~"reviewpulse.*"} > 0
              unless rate(reviewpulse_batch_seconds_count{job=~"reviewpulse.*"}[3m]) > 0
            or
            increase(reviewpulse_task_restarts_total{job=~"reviewpulse.*"}[3m]) > 10
            or
            reviewpulse_lag_records{job=~"reviewpulse.*", stage="analyse"} > 0
              unless on (job, instance) rate(reviewpulse_results_total{job=~"reviewpulse.*"}[3m]) > 0
              unless on (job, instance) rate(reviewpulse_dead_letters_total{job=~"reviewpulse.*"}[3m]) > 0
          )
          or 0 * group by (job, stage) (reviewpulse_tasks{job=~"reviewpulse.*"})

      - alert: ReviewPulseDown
        expr: |
          avg_over_time(job:reviewpulse_ready:max{job=~"reviewpulse.*"}[5m]) < 0.5
          unless on (job) job:reviewpulse_starting:group
          or absent(job:reviewpulse_ready:max{job=~"reviewpulse.*"})
        for: 8m
        labels: {severity: critical}
        annotations:
          summary: No worker is ready, so problems in reviews may go unseen.
          runbook: docs/runbook.md#reviewpulsedown

      - alert: ReviewPulseStalled
        expr: |
          avg_over_time(job_stage:reviewpulse_stalled:bool{job=~"reviewpulse.*"}[5m]) > 0.5
          unless on (job) job:reviewpulse_starting:group
          unless on (job) ALERTS{job=~"reviewpulse.*", alertname="ReviewPulseDown", alertstate="firing"}
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.stage }} stage is stalled.
          runbook: docs/runbook.md#reviewpulsestalled

      - alert: ReviewPulseWorkerFailing
        expr: |
          group by (job, instance) (
            avg_over_time(up{job=~"reviewpulse.*"}[10m]) < 0.5
            or changes(process_start_time_seconds{job=~"reviewpulse.*"}[30m]) > 3
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The worker {{ $labels.instance }} does not answer, or keeps restarting.
          runbook: docs/runbook.md#reviewpulseworkerfailing

      # A producer may stamp records with old times, so a long latency alone proves nothing.
      - alert: ReviewPulseLagging
        expr: |
          sum by (job, stage) (rate(reviewpulse_latency_seconds_sum{job=~"reviewpulse.*"}[10m]))
            / sum by (job, stage) (rate(reviewpulse_latency_seconds_count{job=~"reviewpulse.*"}[10m]))
            > 300
          and on (job, stage) avg_over_time(reviewpulse_lag_records{job=~"reviewpulse.*"}[10m]) > 100
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.stage }} stage is {{ $value | humanizeDuration }} behind.
          runbook: docs/runbook.md#reviewpulselagging

      # The loss is found as a worker starts, so Prometheus may never see this counter rise.
      - alert: ReviewPulseRecordsLost
        expr: |
          sum by (job, stage) (
            reviewpulse_lost_records_total{job=~"reviewpulse.*"} > 0
            unless reviewpulse_lost_records_total{job=~"reviewpulse.*"}
              == reviewpulse_lost_records_total{job=~"reviewpulse.*"} offset 1h
          )
        labels: {severity: critical}
        annotations:
          summary: Kafka removed up to {{ $value }} records before the {{ $labels.stage }} stage read them.
          runbook: docs/runbook.md#reviewpulserecordslost

      # A low rate limit also makes alerts wait, but for an hour at most and with no failure.
      - alert: ReviewPulseNotDelivered
        expr: |
          max by (job, receiver) (
            time() - max_over_time(reviewpulse_notify_waiting_since_timestamp_seconds{job=~"reviewpulse.*"}[5m]) > 600
            and on (job, receiver)
            increase(reviewpulse_notifications_total{job=~"reviewpulse.*", outcome="failed"}[10m]) > 1
            or
            time() - max_over_time(reviewpulse_notify_waiting_since_timestamp_seconds{job=~"reviewpulse.*"}[5m]) > 7200
          )
        labels: {severity: critical}
        annotations:
          summary: Alerts have not reached {{ $labels.receiver }} for {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#reviewpulsenotdelivered

      - alert: ReviewPulseInputQuiet
        expr: sum by (job) (increase(reviewpulse_results_total{job=~"reviewpulse.*"}[15m])) == 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: Reviews have stopped coming.
          runbook: docs/runbook.md#reviewpulseinputquiet

      - alert: ReviewPulseWatchdog
        expr: vector(1)
        labels: {severity: none}
        annotations:
          summary: This always fires. If it stops arriving, Prometheus or Alertmanager is down.
          runbook: docs/runbook.md#reviewpulsewatchdog
