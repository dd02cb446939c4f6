# Firedamp's own services alone, for those who already run a broker, InfluxDB and Grafana.
# Put their addresses and logins in .env, as docs/deploy.md shows, and then:
#
#   docker compose -f docker-compose.services.yml up --detach
name: firedamp

x-service: &service
  image: firedamp:local
  pull_policy: never # `ingest` builds it
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }
  env_file: [.env]
  extra_hosts: ["host.docker.internal:host-gateway"] # for servers on this same host
  volumes:
    - data:/var/lib/firedamp
    - ./deploy/config:/etc/firedamp:ro,z
  restart: unless-stopped
  stop_grace_period: 40s
  healthcheck:
    test: [CMD, python, -m, firedamp.operations.probe]
    interval: 15s
    timeout: 10s
    start_period: 3m
  environment: &environment
    FIREDAMP_BROKER: ${FIREDAMP_BROKER:?set it in .env, as mqtt://HOST:PORT}
    FIREDAMP_STORE: ${FIREDAMP_STORE:?set it in .env, as http://HOST:PORT/DATABASE}
    FIREDAMP_HEALTH_HOST: 0.0.0.0
    FIREDAMP_HEALTH_PORT: "9100"

services:
  ingest:
    <<: *service
    build: { context: ., dockerfile: deploy/Dockerfile }
    command: [ingest]

  stream:
    <<: *service
    command: [stream]

  nightly:
    <<: *service
    command: [nightly]

  console:
    <<: *service
    command: [console]
    environment:
      <<: *environment
      FIREDAMP_CONSOLE__HOST: 0.0.0.0
      FIREDAMP_CONSOLE__PORT: "8470"
      FIREDAMP_CONSOLE__PASSWORD: ${FIREDAMP_CONSOLE__PASSWORD:?choose one in .env}
    ports:
      - "${WEB_ADDRESS:-127.0.0.1}:${CONSOLE_PORT:-8470}:8470"

  # Never started by `up`. It is root so that it can write to ./backup, and give files their owners.
  backup: &backup
    <<: *service
    profiles: [admin]
    entrypoint: [firedamp, backup]
    command: [/backup]
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]
    restart: "no"
    healthcheck: { disable: true }
    volumes:
      - data:/var/lib/firedamp
      - ./deploy/config:/etc/firedamp:ro,z
      - ./backup:/backup:z

  restore:
    <<: *backup
    entrypoint: [firedamp, restore]
    command: []

volumes:
  data:
