apiVersion: 1

datasources:
  # The alert rules name this uid.
  - uid: statspool
    name: statspool
    type: influxdb
    access: proxy
    url: http://127.0.0.1:8086
    jsonData:
      dbName: metrics
      httpMode: POST
      timeInterval: 1s
    # For a server that asks for them. Grafana takes $NAME from its environment.
    # user: grafana
    # secureJsonData:
    #   password: $INFLUXDB_PASSWORD
