# A guard and its workers. See docs/fleet.md. Before you apply it:
# - Put the name of your build of the Dockerfile in both `image` lines.
# - Make the secret `ghidra-guard-fleet`, with GHIDRA_GUARD_DATABASE, GHIDRA_GUARD_STORE and the store's
#   AWS_ variables. PostgreSQL and the store are yours to provide.
# - Make the claim `ghidra-guard-samples`, with the files to analyse.
# - If you have a policy, make the config map `ghidra-guard`, with it as `policy.toml`.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ghidra-guard
spec:
  # The projects and the log have one owner.
  replicas: 1
  serviceName: ghidra-guard
  selector:
    matchLabels: {app: ghidra-guard}
  template:
    metadata:
      labels: {app: ghidra-guard}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: guard
          image: ghidra-guard
          ports:
            - {name: http, containerPort: 1351}
          readinessProbe:
            tcpSocket: {port: http}
          env:
            - {name: GHMCP_ALLOWED_HOSTS, value: ghidra-guard}
            - {name: XDG_CONFIG_HOME, value: /config}
          envFrom:
            - secretRef: {name: ghidra-guard-fleet}
          resources:
            requests: {cpu: "2", memory: 6Gi}
            limits: {memory: 6Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
            - {name: config, mountPath: /config/ghidra-guard, readOnly: true}
            - {name: samples, mountPath: /samples, readOnly: true}
      volumes:
        - {name: scratch, emptyDir: {}}
        - name: config
          configMap: {name: ghidra-guard, optional: true}
        - name: samples
          persistentVolumeClaim: {claimName: ghidra-guard-samples, readOnly: true}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: ghidra-guard
spec:
  selector: {app: ghidra-guard}
  ports:
    - {name: http, port: 1351}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ghidra-guard-worker
spec:
  replicas: 4
  selector:
    matchLabels: {app: ghidra-guard-worker}
  template:
    metadata:
      labels: {app: ghidra-guard-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: ghidra-guard
          args: [worker]
          envFrom:
            - secretRef: {name: ghidra-guard-fleet}
          resources:
            requests: {cpu: "2", memory: 6Gi}
            limits: {memory: 6Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
---
# Nothing needs to reach a worker.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ghidra-guard-worker
spec:
  podSelector:
    matchLabels: {app: ghidra-guard-worker}
  policyTypes: [Ingress]
