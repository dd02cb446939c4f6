apiVersion: 1
providers:
  - name: firedamp
    type: file
    folder: Firedamp
    allowUiUpdates: false
    updateIntervalSeconds: 60
    options:
      path: /etc/grafana/dashboards
