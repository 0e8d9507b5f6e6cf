# Add this job to the cluster's Prometheus. The alerts need its name, and a lasting instance.
scrape_configs:
  - job_name: whale-stream
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: app=whale-stream}]
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: instance}
