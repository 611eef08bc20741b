# Kafka, a worker, Prometheus, Alertmanager and Grafana on one machine. See docs/deployment.md.
name: reviewpulse

x-reviewpulse: &reviewpulse
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: STACK://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: STACK://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: STACK:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A topic that a client creates by chance would not be compacted.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 30s
      timeout: 30s
      start_period: 2m

  worker:
    <<: *reviewpulse
    restart: unless-stopped
    depends_on:
      kafka: {condition: service_healthy}
    ports: ["127.0.0.1:6066:6066"]
    environment:
      REVIEWPULSE_BROKER: kafka:19092
      # From your shell or deploy/.env. Without it the page stays closed.
      REVIEWPULSE_PAGE_TOKEN:
    volumes: ["state:/var/lib/reviewpulse"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import http.client as h; c = h.HTTPConnection("127.0.0.1", 6066); c.request("GET", "/readyz"); exit(c.getresponse().status != 200)
      interval: 15s
      timeout: 10s
      start_period: 10m

  # docker compose -f deploy/compose.yaml run --rm sample
  sample:
    <<: *reviewpulse
    profiles: [sample]
    depends_on:
      worker: {condition: service_healthy}
    entrypoint: [/opt/reviewpulse/bin/python, /send_sample.py]
    environment:
      REVIEWPULSE_BROKER: kafka:19092
    volumes: ["./compose/send_sample.py:/send_sample.py:ro"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/reviewpulse/rules:/etc/prometheus/rules:ro
      - prometheus:/prometheus

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./compose/alertmanager.yaml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  grafana:
    image: grafana/grafana:12.2.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # Anyone on this machine may look. There is no account, so there is no password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/customers.json
    volumes:
      - ./compose/grafana-datasources.yaml:/etc/grafana/provisioning/datasources/reviewpulse.yaml:ro
      - ./compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/reviewpulse.yaml:ro
      - ../helm/reviewpulse/dashboards:/etc/grafana/dashboards:ro

volumes:
  alertmanager:
  kafka:
  prometheus:
  state:
