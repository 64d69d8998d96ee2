# Kafka and one service per role. Needs ./jurat.toml and a model endpoint: see docs/deploy.md.
name: jurat

x-environment: &environment
  JURAT_DATA_DIR: /var/lib/jurat
  JURAT_KAFKA__BOOTSTRAP: kafka:19092
  JURAT_OPS__HOST: 0.0.0.0
  JURAT_OPS__PORT: "9400"
  # Passed on from your shell where they are set.
  OPENAI_API_KEY:
  OPENAI_BASE_URL:
  JURAT_MODELS__DEFAULT__BASE_URL:
  JURAT_MODELS__DEFAULT__NAME:

x-settings: &settings
  type: bind
  source: ./jurat.toml
  target: /etc/jurat/jurat.toml
  read_only: true
  bind: { create_host_path: false }

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  logging: { driver: local }

x-role: &role
  <<: *service
  build: .
  init: true
  environment: *environment
  env_file: [{ path: .env, required: false }]
  # A role that names no data volume gets one for each copy, so it can be scaled.
  volumes: [*settings]
  extra_hosts: ["host.docker.internal:host-gateway"]
  depends_on:
    kafka: { condition: service_healthy }
  stop_grace_period: 30s
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - >-
        import os, urllib.request as web;
        web.build_opener(web.ProxyHandler({})).open(f"http://127.0.0.1:{os.environ['JURAT_OPS__PORT']}/healthz")
    interval: 15s
    timeout: 5s
    retries: 4
    start_period: 60s

services:
  kafka:
    <<: *service
    image: apache/kafka:4.2.1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    stop_grace_period: 30s
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: ROLES://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: ROLES://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: ROLES:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: ROLES
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_RETENTION_MINUTES: "5256000"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "127.0.0.1:19092"]
      interval: 15s
      timeout: 15s
      retries: 4
      start_period: 60s

  intake:
    <<: *role
    command: [jurat, run, intake]

  judge:
    <<: *role
    command: [jurat, run, judge]

  critic:
    <<: *role
    command: [jurat, run, critic]

  ledger:
    <<: *role
    command: [jurat, run, ledger]

  pairwise:
    <<: *role
    command: [jurat, run, pairwise]

  monitor:
    <<: *role
    command: [jurat, run, monitor]
    volumes: [*settings, "monitor:/var/lib/jurat"]

  retune:
    <<: *role
    command: [jurat, run, retune]
    volumes: [*settings, "retune:/var/lib/jurat"]

  console:
    <<: *role
    command: [jurat, run, console]
    volumes: [*settings, "console:/var/lib/jurat"]
    ports: ["127.0.0.1:8400:8400"]
    environment:
      <<: *environment
      JURAT_CONSOLE__HOST: 0.0.0.0
      JURAT_CONSOLE__PORT: "8400"

  prometheus:
    <<: *service
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *service
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["./deploy/grafana:/etc/grafana/provisioning:ro", "grafana:/var/lib/grafana"]
    depends_on: [prometheus]
    environment:
      # Anyone on this machine may look, and there is no admin/admin account.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/jurat.json
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]

volumes:
  kafka:
  monitor:
  retune:
  console:
  prometheus:
  grafana:
