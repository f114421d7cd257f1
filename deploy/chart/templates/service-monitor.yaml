{{- if .Values.serviceMonitor.enabled }}
{{- $monitor := .Values.serviceMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "portolan.metadata" (dict "root" . "namespace" $monitor.namespace "labels" $monitor.labels) | nindent 2 }}
spec:
  # Gives job="portolan", whatever the release is called.
  jobLabel: app.kubernetes.io/name
  namespaceSelector:
    matchNames: [{{ quote .Release.Namespace }}]
  selector:
    matchLabels:
      {{- include "portolan.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      {{- range $field, $value := pick $monitor "interval" "relabelings" "metricRelabelings" }}
      {{- with $value }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
{{- end }}
