apiVersion: v1
kind: Service
metadata:
  name: whale-stream
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: whale-stream}
  ports:
    - {name: publish, port: 5556}
    - {name: replay, port: 6556}
    - {name: metrics, port: 9464}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: whale-stream
spec:
  serviceName: whale-stream
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: whale-stream}
  template:
    metadata:
      labels: {app: whale-stream}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: detector
          image: whale-stream
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          args:
            - --config=/shards/$(POD).toml
            - --station=$(POD)
            - --data-dir=/data/record
            - --publish=tcp://0.0.0.0:5556
            - --metrics=0.0.0.0:9464
            - --key=/keys/shard.key_secret
            - --allow=/keys/proxy.key
            - --allow=/keys/lab.key
          ports:
            - {name: metrics, containerPort: 9464}
          # Never /healthz: one dead hydrophone must not restart a shard, or stall an update.
          startupProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 1536Mi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: shards, mountPath: /shards}
            - {name: keys, mountPath: /keys}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: shards
          configMap: {name: whale-stream-shards}
        - name: keys
          secret: {secretName: whale-stream-keys, defaultMode: 0440}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
