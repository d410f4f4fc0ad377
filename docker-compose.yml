# The monitor on Kafka. Copy .env.example to .env, set its password, and see docs/cluster.md.
name: mhl

x-logging: &logging
  driver: local

x-mhl: &mhl
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: *logging
  env_file:
    - path: .env
      required: false
  environment: &environment
    MHL_HOME: /data
    MHL_KAFKA: kafka:9092
    MHL_DATABASE_URL: postgresql://mhl@postgres:5432/mhl
    # Outside the URL, a password needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Copy .env.example to .env and set a password there.}
    MHL_METRICS_HOST: 0.0.0.0
    MHL_METRICS_PORT: "9100"
  volumes:
    - home:/data

x-process: &process
  <<: *mhl
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate:
      condition: service_completed_successfully
  # Each copy gets a free port of its own.
  ports: ["127.0.0.1::9100"]
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - >-
        import http.client; link = http.client.HTTPConnection('127.0.0.1:9100');
        link.request('GET', '/health'); answer = link.getresponse();
        print(answer.read().decode()); raise SystemExit(answer.status != 200)
    interval: 15s
    timeout: 10s
    start_period: 60s

services:
  # It has no login and holds posts' text, so no port is published.
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    stop_grace_period: 30s
    logging: *logging
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LISTENERS: PLAINTEXT://kafka:9092,CONTROLLER://kafka:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: PLAINTEXT
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "3"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/kafka/9092"]
      interval: 5s
      start_period: 60s

  postgres:
    image: postgres:18
    restart: unless-stopped
    stop_grace_period: 60s
    shm_size: 256mb
    logging: *logging
    # Errors, their details and their statements can all quote a post, so they stay out of the log.
    command: >-
      postgres -c log_min_messages=log -c log_min_error_statement=panic -c log_error_verbosity=terse
      -c timezone=Asia/Taipei -c jit=off -c random_page_cost=1.1 -c work_mem=32MB
    environment:
      POSTGRES_USER: mhl
      POSTGRES_DB: mhl
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Copy .env.example to .env and set a password there.}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C --locale-provider=builtin --builtin-locale=C.UTF-8
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the server that runs during the first set-up listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mhl]
      interval: 5s
      start_period: 60s

  migrate:
    <<: *mhl
    command: migrate
    restart: "no"
    depends_on:
      kafka:
        condition: service_healthy
      postgres:
        condition: service_healthy

  crawl:
    <<: *process
    command: crawl ${CRAWL_ARGUMENTS:-}

  segment:
    <<: *process
    command: segment

  detect:
    <<: *process
    command: detect --device cpu

  # Nobody gets in without an account: docker compose run --rm migrate accounts add NAME
  workbench:
    <<: *process
    command: serve
    environment:
      <<: *environment
      MHL_WORKBENCH_HOST: 0.0.0.0
      MHL_WORKBENCH_PORT: "8765"
      MHL_WORKBENCH_URL: ${MHL_WORKBENCH_URL:-http://127.0.0.1:${WORKBENCH_PORT:-8765}}
    ports: ["127.0.0.1:${WORKBENCH_PORT:-8765}:8765"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - >-
          import http.client; link = http.client.HTTPConnection('127.0.0.1:8765');
          link.request('GET', '/sign-in'); raise SystemExit(link.getresponse().status != 200)
      interval: 15s
      timeout: 10s
      start_period: 60s

  # Its image has PyTorch. What it promotes reaches the others through the home volume.
  retrain:
    <<: *mhl
    profiles: [retrain]
    build:
      context: .
      args:
        EXTRAS: train
    command: retrain --every ${RETRAIN_EVERY:-7d}
    restart: unless-stopped
    depends_on:
      migrate:
        condition: service_completed_successfully

  detect-gpu:
    <<: *process
    profiles: [gpu]
    build:
      context: .
      args:
        EXTRAS: cluster,gpu
    command: detect --device cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

volumes:
  # The pseudonym key is in here. Without it, every author gets a new pseudonym.
  home:
  kafka:
  postgres:
