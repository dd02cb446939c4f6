# The whole of Firedamp. It needs no editing; docs/deploy.md has the rest.
#
#   docker compose up --detach                    # add --profile demo, before `up`, for a simulated site
#   docker compose run --rm admin stack logins    # console on port 8470, Grafana on 3000
#
# Options go in a file called .env beside this one: see deploy/example.env.
name: firedamp

x-logging: &logging
  driver: local # rotates, so that logs cannot fill the disk

x-firedamp: &firedamp
  image: firedamp:local
  pull_policy: never # `setup` builds it
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: *logging
  env_file:
    - { path: .env, required: false }
  volumes:
    - data:/var/lib/firedamp
    - secrets:/secrets:ro
    - ./deploy/config:/etc/firedamp:ro,z
  # Nothing waits for InfluxDB: alarms do not need it, and readings queue on disk for it.
  depends_on:
    setup: { condition: service_completed_successfully }
    mosquitto: { condition: service_started }

x-service: &service
  <<: *firedamp
  restart: unless-stopped
  stop_grace_period: 40s
  healthcheck:
    test: [CMD, python, -m, firedamp.operations.probe]
    interval: 15s
    timeout: 10s
    start_period: 3m

x-connections: &connections
  FIREDAMP_BROKER: mqtt://mosquitto:1883
  FIREDAMP_BROKER_USERNAME: firedamp
  FIREDAMP_BROKER_PASSWORD_FILE: /secrets/broker-services
  FIREDAMP_STORE: http://influxdb:8086/firedamp
  FIREDAMP_STORE_USERNAME: firedamp
  FIREDAMP_STORE_PASSWORD_FILE: /secrets/store-services

x-health: &health
  FIREDAMP_HEALTH_HOST: 0.0.0.0
  FIREDAMP_HEALTH_PORT: "9100"

# Root, to read and write every service's files. ./backup is the only folder of the host's that it
# can write to.
x-maintenance: &maintenance
  <<: *firedamp
  profiles: [admin]
  user: "0:0"
  cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]
  depends_on: {}
  volumes:
    - data:/var/lib/firedamp
    - secrets:/secrets
    - mosquitto:/mosquitto/data
    - grafana:/var/lib/grafana
    - ./deploy/config:/etc/firedamp:ro,z
    - ./backup:/backup:z

x-grafana-login: &grafana-login
  FIREDAMP_NIGHTLY__GRAFANA_URL: http://grafana:3000
  FIREDAMP_NIGHTLY__GRAFANA_USERNAME: admin
  FIREDAMP_NIGHTLY__GRAFANA_PASSWORD_FILE: /secrets/grafana-admin

services:
  # Generates the secrets and exits. It is root so that it can give each secret to the one group
  # that needs it: 472 is Grafana's, 10001 the services' and 10002 the administrator's.
  setup:
    build: { context: ., dockerfile: deploy/Dockerfile }
    image: firedamp:local
    pull_policy: never
    command:
      - stack
      - init
      - --secrets=/secrets
      - --broker-data=/mosquitto/data
      - --deploy=/deploy
      - --tls-host=${TLS_HOST:-}
    user: "0:0"
    network_mode: none
    read_only: true
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]
    restart: "no"
    logging: *logging
    volumes:
      - secrets:/secrets
      - mosquitto:/mosquitto/data
      - ./deploy/config:/etc/firedamp:ro,z
      - ./deploy:/deploy:z # to mend the permissions that a strict umask leaves

  mosquitto:
    image: eclipse-mosquitto:2.0.22
    # Not under /mosquitto, all of which the image's entry script takes ownership of.
    command: [mosquitto, -c, /etc/mosquitto/mosquitto.conf]
    environment:
      TLS_HOST: ${TLS_HOST:-} # here only so that a change restarts the broker
    ports:
      - "${TLS_HOST:+127.0.0.1:}${MQTT_PORT:-1883}:1883" # with TLS, plain MQTT stays on this host
      - "${MQTTS_PORT:-8883}:8883"
    volumes:
      - mosquitto:/mosquitto/data
      - secrets:/secrets:ro
      - ./deploy/mosquitto:/etc/mosquitto:ro,z
    ulimits:
      nofile: 65536 # one for each connected device
    depends_on:
      setup: { condition: service_completed_successfully }
    restart: unless-stopped
    stop_grace_period: 1m # it saves its queues as it stops
    logging: *logging
    healthcheck:
      test:
        - CMD-SHELL
        - >-
          mosquitto_sub -h 127.0.0.1 -p 1883 -i firedamp-health -u health
          -P "$$(cat /secrets/broker-health)" -t '$$SYS/broker/version' -C 1 -W 5
      interval: 30s
      timeout: 10s
      start_period: 1m

  influxdb:
    image: influxdb:2.9.1
    environment:
      DOCKER_INFLUXDB_INIT_MODE: setup
      DOCKER_INFLUXDB_INIT_ORG: firedamp
      DOCKER_INFLUXDB_INIT_BUCKET: firedamp
      DOCKER_INFLUXDB_INIT_USERNAME: admin
      DOCKER_INFLUXDB_INIT_PASSWORD_FILE: /secrets/store-admin
      DOCKER_INFLUXDB_INIT_ADMIN_TOKEN_FILE: /secrets/store-token
      INFLUXD_REPORTING_DISABLED: "true"
      SECRETS_DIR: /secrets
    volumes:
      - influxdb:/var/lib/influxdb2
      # The image's setup leaves a copy of the operator's token here. If it were kept, it would
      # also make every retry of a failed setup fail.
      - { type: tmpfs, target: /etc/influxdb2 }
      - secrets:/secrets:ro
      - ./deploy/influxdb:/docker-entrypoint-initdb.d:ro,z
    depends_on:
      setup: { condition: service_completed_successfully }
    restart: unless-stopped
    stop_grace_period: 1m
    logging: *logging
    healthcheck:
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8086/ping"]
      interval: 15s
      timeout: 10s
      start_period: 3m

  grafana:
    image: grafana/grafana:13.3.2
    group_add: ["472"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana-admin
      GF_SERVER_ROOT_URL: ${GRAFANA_URL:-http://localhost:${GRAFANA_PORT:-3000}}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
      # The InfluxDB data source is a plugin, and a failed update of it stops every alert rule.
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      # Grafana will not start on an empty URL, so the default is one that leads nowhere.
      GRAFANA_WEBHOOK_URL: ${GRAFANA_WEBHOOK_URL:-http://127.0.0.1:9/no-webhook-is-set}
      GRAFANA_MUTED_KINDS: ${GRAFANA_MUTED_KINDS:-none}
    ports:
      - "${WEB_ADDRESS:-127.0.0.1}:${GRAFANA_PORT:-3000}:3000"
    volumes:
      - grafana:/var/lib/grafana
      - secrets:/secrets:ro
      - ./deploy/grafana/provisioning/alerting:/etc/grafana/provisioning/alerting:ro,z
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro,z
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro,z
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro,z
    depends_on:
      setup: { condition: service_completed_successfully }
    restart: unless-stopped
    logging: *logging
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 30s
      timeout: 10s
      start_period: 5m

  ingest:
    <<: *service
    command: [ingest]
    environment:
      <<: [*connections, *health]

  stream:
    <<: *service
    command: [stream]
    environment:
      <<: [*connections, *health]

  nightly:
    <<: *service
    command: [nightly]
    group_add: ["472"]
    environment:
      <<: [*connections, *health, *grafana-login]

  console:
    <<: *service
    command: [console]
    environment:
      <<: [*connections, *health]
      FIREDAMP_CONSOLE__HOST: 0.0.0.0
      FIREDAMP_CONSOLE__PORT: "8470"
      FIREDAMP_CONSOLE__PASSWORD_FILE: /secrets/console
    ports:
      - "${WEB_ADDRESS:-127.0.0.1}:${CONSOLE_PORT:-8470}:8470"

  simulator:
    <<: *firedamp
    profiles: [demo]
    command: [simulate]
    environment: *connections
    restart: unless-stopped
    # It opens with a burst of history, which only those who have subscribed will get.
    depends_on:
      ingest: { condition: service_healthy }
      stream: { condition: service_healthy }

  # Never started by `up`. It runs any command: docker compose run --rm admin doctor
  admin:
    <<: *firedamp
    profiles: [admin]
    group_add: ["472", "10002"]
    environment:
      <<: [*connections, *grafana-login]
      FIREDAMP_BROKER_USERNAME: admin
      FIREDAMP_BROKER_PASSWORD_FILE: /secrets/broker-admin
      FIREDAMP_EDGE_URL: ${TLS_HOST:+mqtts://${TLS_HOST}:${MQTTS_PORT:-8883}}
      SECRETS_DIR: /secrets
    depends_on: {}
    logging:
      driver: none # it prints passwords

  # These three are never started by `up` either: see docs/backup.md.
  backup:
    <<: *maintenance
    entrypoint:
      - firedamp
      - backup
      - --folder=secrets=/secrets
      - --folder=mosquitto=/mosquitto/data
      - --folder=grafana=/var/lib/grafana
    command: [/backup]
    environment: *connections

  # It has no logins, since it is what brings the secrets back.
  restore-files:
    <<: *maintenance
    entrypoint:
      - firedamp
      - restore
      - --only=files
      - --folder=secrets=/secrets
      - --folder=mosquitto=/mosquitto/data
      - --folder=grafana=/var/lib/grafana

  restore-store:
    <<: *maintenance
    entrypoint: [firedamp, restore, --only=store]
    environment: *connections
    depends_on:
      influxdb: { condition: service_healthy }

volumes:
  secrets:
  data:
  mosquitto:
  influxdb:
  grafana:
