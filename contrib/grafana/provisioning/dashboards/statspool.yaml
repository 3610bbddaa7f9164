apiVersion: 1

providers:
  - name: statspool
    folder: statspool
    type: file
    options:
      path: /etc/grafana/statspool
