apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [shards.yaml, proxy.yaml]
images:
  - name: whale-stream
    newName: registry.example.org/whale-stream # where you pushed the image
    newTag: 0.1.0
# One station file for each replica, named for its pod. A change restarts the pods.
configMapGenerator:
  - name: whale-stream-shards
    files: [whale-stream-0.toml, whale-stream-1.toml]
