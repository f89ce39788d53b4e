apiVersion: apps/v1
kind: Deployment
metadata:
  name: skillyard-server
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: skillyard
      app.kubernetes.io/component: server
  template:
    metadata:
      labels: *labels
    spec:
      # The preStop sleep, limits.drain_ms, and time for the last answers.
      terminationGracePeriodSeconds: 50
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: *labels }
      containers:
        - name: server
          # Build it from deploy/Dockerfile, and push it to a registry of your own.
          image: registry.example.com/skillyard:0.1.0
          args: [serve, --host, 0.0.0.0]
          envFrom:
            - secretRef: { name: skillyard }
          ports:
            - { name: http, containerPort: 3001 }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 1Gi }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          # Not /readyz: a restart mends neither Postgres nor Redis.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # A server stops listening at SIGTERM, so the Service must have dropped it by then.
            preStop:
              sleep: { seconds: 5 }
          volumeMounts:
            - { name: project, mountPath: /project }
            - { name: settings, mountPath: /project/skillyard.yaml, subPath: skillyard.yaml, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: project, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        - { name: settings, configMap: { name: skillyard } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: skillyard-server
spec:
  maxUnavailable: 1
  # While Postgres or Redis is down no pod is ready, and that should not stop a machine from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: skillyard
      app.kubernetes.io/component: server
---
apiVersion: v1
kind: Service
metadata:
  name: skillyard
spec:
  selector:
    app.kubernetes.io/name: skillyard
    app.kubernetes.io/component: server
  ports:
    - { name: http, port: 80, targetPort: http }
