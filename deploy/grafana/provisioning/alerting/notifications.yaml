# Grafana fills in the two variables from its environment, where Compose gives each a default.
apiVersion: 1

contactPoints:
  - orgId: 1
    name: Firedamp operators
    receivers:
      - uid: firedamp-webhook
        type: webhook
        settings:
          url: ${GRAFANA_WEBHOOK_URL}
          httpMethod: POST

muteTimes:
  - orgId: 1
    name: Always
    time_intervals: [{}] # an interval with no limits

policies:
  - orgId: 1
    receiver: Firedamp operators
    group_by: [alertname, site] # one notice for a leak that several sensors see
    routes:
      - receiver: Firedamp operators
        object_matchers:
          - [kind, "=~", "${GRAFANA_MUTED_KINDS}"]
        mute_time_intervals: [Always]
      # Grafana's own waits, of 30 s and 5 min, are too long for gas.
      - receiver: Firedamp operators
        object_matchers:
          - [severity, "=", critical]
        group_wait: 5s
        group_interval: 30s
        repeat_interval: 30m
      - receiver: Firedamp operators
        object_matchers:
          - [severity, "=", info]
        repeat_interval: 24h
