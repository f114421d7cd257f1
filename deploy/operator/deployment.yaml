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
          args: [operator, --namespace, portolan-dns, --image, $(DNS_IMAGE)]
          env:
            - name: DNS_IMAGE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['operator.portolan.dev/dns-image']
          resources:
            requests: { cpu: 10m, memory: 70Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          terminationMessagePolicy: FallbackToLogsOnError
