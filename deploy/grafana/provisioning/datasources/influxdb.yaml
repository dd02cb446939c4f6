apiVersion: 1
datasources:
  - name: Firedamp
    uid: firedamp # the alert rules refer to it
    type: influxdb
    access: proxy
    url: http://influxdb:8086
    isDefault: true
    basicAuth: true
    basicAuthUser: grafana
    jsonData:
      dbName: firedamp
      httpMode: POST
      timeInterval: 1s
    secureJsonData:
      basicAuthPassword: $__file{/secrets/store-grafana}
