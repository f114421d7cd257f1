{{- $joining := include "portolan.joining" . | fromJson -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "portolan.metadata" (dict "root" .) | nindent 2 }}
spec:
  {{- if not (or (.Values.autoscaling).enabled (.Values.autoscaler).enabled) }}
  replicas: {{ .Values.replicaCount }}
  {{- else }}
  {{- /* Taking the field away would leave one replica until the scaler acts. */}}
  {{- with (lookup "apps/v1" "Deployment" .Release.Namespace (include "portolan.name" .)).spec }}
  replicas: {{ .replicas }}
  {{- end }}
  {{- end }}
  # An old Pod goes only after its successor has served for a while.
  minReadySeconds: 5
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- include "portolan.overlay" (list (dict "maxUnavailable" 0 "maxSurge" "25%") .Values.rollingUpdate) | nindent 6 }}
  selector:
    matchLabels:
      {{- include "portolan.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "portolan.podLabels" . | nindent 8 }}
      {{- with merge dict (.Values.podAnnotations | default dict) (.Values.customAnnotations | default dict) }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "portolan.accountName" . | quote }}
      terminationGracePeriodSeconds: {{ include "portolan.graceSeconds" . }}
      {{- include "portolan.podBasics" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "portolan.selector" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      securityContext:
        {{- include "portolan.serverSecurityContext" . | nindent 8 }}
      {{- with .Values.initContainers }}
      initContainers:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: portolan
          {{- include "portolan.containerBasics" . | nindent 10 }}
          args: {{ include "portolan.serverArgs" . }}
          # The Service goes by these names, so Pods on different ports serve it side by side.
          ports:
            - {name: dns, containerPort: {{ $joining.port }}, protocol: UDP}
            - {name: dns-tcp, containerPort: {{ $joining.port }}, protocol: TCP}
            - {name: metrics, containerPort: 9153, protocol: TCP}
          {{- range $probe := list "readinessProbe" "livenessProbe" }}
          {{- with include (print "portolan." $probe) $ }}
          {{ $probe }}:
            {{- nindent 12 . }}
          {{- end }}
          {{- end }}
          resources:
            {{- include "portolan.resources" . | nindent 12 }}
          volumeMounts:
            {{- include "portolan.volumeMounts" . | nindent 12 }}
        {{- with $joining.namedPorts }}
        # Idle. A container can give a port only one name, and the replaced Service asks for another.
        - name: port-names
          {{- omit (include "portolan.containerBasics" $ | fromYaml) "env" | toYaml | nindent 10 }}
          command: [/usr/local/bin/node, --eval, "process.on('SIGTERM', () => process.exit()); setInterval(() => {}, 1e9)"]
          ports:
            {{- toYaml . | nindent 12 }}
          resources:
            requests: {cpu: 1m, memory: 16Mi}
            limits: {memory: 64Mi}
        {{- end }}
        {{- with .Values.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
        {{- $volumes := dict "root" . "configMap" (include "portolan.name" .) "snapshot" (.Values.snapshot).volume }}
        {{- include "portolan.volumes" $volumes | nindent 8 }}
