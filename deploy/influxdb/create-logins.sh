#!/bin/sh
# InfluxDB's image runs this once, after its own setup. The services and Grafana each get a login
# for the one bucket, so that neither holds the operator's token.
set -eu

bucket=$DOCKER_INFLUXDB_INIT_BUCKET_ID
services_password=$(cat "$SECRETS_DIR/store-services")
grafana_password=$(cat "$SECRETS_DIR/store-grafana")

influx v1 auth create --org-id "$DOCKER_INFLUXDB_INIT_ORG_ID" --username firedamp \
    --password "$services_password" --read-bucket "$bucket" --write-bucket "$bucket"
influx v1 auth create --org-id "$DOCKER_INFLUXDB_INIT_ORG_ID" --username grafana \
    --password "$grafana_password" --read-bucket "$bucket"
