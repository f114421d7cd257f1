apiVersion: apps/v1
kind: Deployment
metadata:
  name: portolan-operator
  namespace: portolan-dns
  labels: &labels
    app.kubernetes.io/name: portolan-operator
spec:
  replicas: 2
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
      annotations:
        operator.portolan.dev/dns-image: localhost/portolan:dev
    spec:
      serviceAccountName: portolan-operator
      # The operator must start while cluster DNS is down.
      dnsPolicy: Default
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - { key: node-role.kubernetes.io/control-plane, operator: Exists }
        - { key: node-role.kubernetes.io/master, operator: Exists }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: operator
          image: localhost/portolan:dev
          args:
            - operator
            - --namespace=portolan-dns
            - --image=$(DNS_IMAGE)
            - --health-address=:8081
            - --metrics-address=:9153
          env:
            - name: DNS_IMAGE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['operator.portolan.dev/dns-image']
          ports:
            - { name: health, containerPort: 8081 }
            - { name: metrics, containerPort: 9153 }
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            initialDelaySeconds: 30
            timeoutSeconds: 5
          resources:
            requests: { cpu: 10m, memory: 70Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          terminationMessagePolicy: FallbackToLogsOnError
