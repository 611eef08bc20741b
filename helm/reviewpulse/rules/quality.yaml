# The pipeline runs, but its input or its model is not what it should be.
#
# A share that hovers at its threshold would flap, so a firing alert (ALERTS) lasts to a lower one.
groups:
  - name: reviewpulse-quality
    rules:
      - record: job:reviewpulse_dead_letters:ratio1h
        expr: |
          (sum by (job) (increase(reviewpulse_dead_letters_total{job=~"reviewpulse.*"}[1h])) > 0)
          / (
            sum by (job) (increase(reviewpulse_dead_letters_total{job=~"reviewpulse.*"}[1h]))
            + sum by (job) (increase(reviewpulse_results_total{job=~"reviewpulse.*"}[1h]))
          )

      - alert: ReviewPulseDeadLetters
        expr: |
          job:reviewpulse_dead_letters:ratio1h{job=~"reviewpulse.*"} > 0.01
          and sum by (job) (increase(reviewpulse_dead_letters_total{job=~"reviewpulse.*"}[1h])) >= 10
          or
          job:reviewpulse_dead_letters:ratio1h{job=~"reviewpulse.*"} > 0.005
          and on (job) ALERTS{alertname="ReviewPulseDeadLetters", alertstate="firing"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the last hour''s records were refused.'
          runbook: docs/runbook.md#reviewpulsedeadletters

      - record: job:reviewpulse_untimely_reviews:ratio1h
        expr: |
          sum by (job) (
            increase(reviewpulse_late_reviews_total{job=~"reviewpulse.*"}[1h])
            or increase(reviewpulse_flagged_results_total{job=~"reviewpulse.*", flag=~"too_old|future_timestamp"}[1h])
          )
          / (sum by (job) (increase(reviewpulse_results_total{job=~"reviewpulse.*"}[1h])) > 0)

      - alert: ReviewPulseUntimelyReviews
        expr: |
          job:reviewpulse_untimely_reviews:ratio1h{job=~"reviewpulse.*"} > 0.5
          or
          job:reviewpulse_untimely_reviews:ratio1h{job=~"reviewpulse.*"} > 0.25
          and on (job) ALERTS{alertname="ReviewPulseUntimelyReviews", alertstate="firing"}
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: Many reviews are dated too long ago, or ahead, to raise alerts in time.
          runbook: docs/runbook.md#reviewpulseuntimelyreviews

      - alert: ReviewPulseModelNotLoaded
        expr: max by (job) (avg_over_time(reviewpulse_model_behind{job=~"reviewpulse.*"}[10m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A worker cannot load the active bundle.
          runbook: docs/runbook.md#reviewpulsemodelnotloaded

      - alert: ReviewPulseModelsDiffer
        expr: |
          (
            count by (job) (group by (job, version) (max_over_time(reviewpulse_model{job=~"reviewpulse.*"}[10m]))) > 1
            or
            count by (job) (group by (job, digest) (max_over_time(reviewpulse_taxonomy{job=~"reviewpulse.*"}[10m]))) > 1
          )
          unless on (job) ALERTS{alertname="ReviewPulseModelNotLoaded", alertstate="firing"}
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The workers use different bundles or taxonomies.
          runbook: docs/runbook.md#reviewpulsemodelsdiffer

      # With fewer than 1,000 reviews, a rise of 5 points could be chance.
      - record: job_signal:reviewpulse_drift:ratio1d
        expr: |
          sum by (job, signal) (increase(reviewpulse_drift_reviews_total{job=~"reviewpulse.*", signal=~"no_mention|unknown_aspect"}[1d]))
          / on (job) group_left ()
          (sum by (job) (increase(reviewpulse_drift_reviews_total{job=~"reviewpulse.*", signal="scored"}[1d])) >= 1000)
          or
          sum by (job, signal) (increase(reviewpulse_drift_reviews_total{job=~"reviewpulse.*", signal="rating_disagrees"}[1d]))
          / on (job) group_left ()
          (sum by (job) (increase(reviewpulse_drift_reviews_total{job=~"reviewpulse.*", signal="rated"}[1d])) >= 1000)

      - record: job_signal:reviewpulse_drift:rise1d
        expr: |
          job_signal:reviewpulse_drift:ratio1d{job=~"reviewpulse.*"}
          - avg_over_time(job_signal:reviewpulse_drift:ratio1d{job=~"reviewpulse.*"}[1w] offset 1d)

      - alert: ReviewPulseDrift
        expr: |
          job_signal:reviewpulse_drift:rise1d{job=~"reviewpulse.*"} > 0.05
          or
          job_signal:reviewpulse_drift:rise1d{job=~"reviewpulse.*"} > 0.025
          and on (job, signal) ALERTS{alertname="ReviewPulseDrift", alertstate="firing"}
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The model's {{ $labels.signal }} rate is well above last week's.
          runbook: docs/runbook.md#reviewpulsedrift
