apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - target: {kind: StatefulSet, name: whale-stream}
    patch: |-
      - op: replace
        path: /spec/template/spec/containers/0/image
        value: registry.example.org/whale-stream:0.1.0-cuda
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --backend=cuda
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: "4", memory: 6Gi}
          limits: {memory: 12Gi, nvidia.com/gpu: 1}
      - op: add
        path: /spec/template/spec/tolerations
        value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
