apiVersion: 1
datasources:
  - name: whale-stream
    uid: whale-stream-prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
    jsonData:
      timeInterval: 15s # Prometheus's scrape_interval
