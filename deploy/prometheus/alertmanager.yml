# An example. Put your own receiver in: https://prometheus.io/docs/alerting/latest/configuration/
route:
  receiver: operator
  group_by: [alertname, instance]
  group_wait: 30s
  repeat_interval: 12h

receivers:
  - name: operator
    webhook_configs:
      - url: http://127.0.0.1:5001/ # under Compose, the host is host.docker.internal
    # email_configs:
    #   - to: operator@example.org
    #     from: hut@example.org
    #     smarthost: smtp.example.org:587

# One cause, one message.
inhibit_rules:
  - source_matchers: [alertname = SourceDown]
    target_matchers: [alertname =~ "AudioBeingLost|Lagging"]
    equal: [instance, source]
