global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

alerting:
  alertmanagers:
    - file_sd_configs:
        - files: [targets/alertmanagers.yml]

scrape_configs:
  - job_name: whale-stream
    file_sd_configs:
      - files: [targets/stations.yml]
