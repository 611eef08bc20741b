# The receivers are empty, so alerts only show at http://127.0.0.1:9093.
# Give each its webhook_configs, email_configs or the like.
receivers:
  - name: on-call
  - name: work-hours
  # For a service that raises the alarm when it stops hearing from you.
  - name: heartbeat

route:
  receiver: work-hours
  # A group is sent again whole when it changes, so each product alert is a group of its own.
  # The pipeline's alerts have no id: those of one name come in one message.
  group_by: [job, alertname, id]
  group_wait: 10s
  repeat_interval: 24h
  routes:
    - matchers: ['alertname="ReviewPulseWatchdog"']
      receiver: heartbeat
      group_wait: 0s
      group_interval: 1m
      repeat_interval: 1m
    - matchers: ['severity="critical"']
      receiver: on-call

inhibit_rules:
  - source_matchers: ['alertname=~"ReviewPulse(Down|Stalled)"']
    target_matchers: ['alertname=~"ReviewPulse(WorkerFailing|Lagging|InputQuiet)"']
    equal: [job]
