apiVersion: 1
providers:
  - name: whale-stream
    type: file
    options:
      path: /etc/grafana/dashboards
