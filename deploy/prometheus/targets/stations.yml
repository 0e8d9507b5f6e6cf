# Each station's --metrics. Prometheus notices a change here by itself.
- targets: ["127.0.0.1:9464"]
