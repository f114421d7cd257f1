{{- if (.Values.dashboard).enabled }}
{{- $dashboard := .Values.dashboard }}
{{- /* By default, the label that Grafana's sidecar looks for. */}}
{{- $labels := $dashboard.labels | default (dict "grafana_dashboard" "1") }}
{{- $metadata := dict "root" . "name" (print (include "portolan.name" .) "-dashboard") "labels" $labels }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "portolan.metadata" (merge $metadata (pick $dashboard "namespace" "annotations")) | nindent 2 }}
data:
  portolan.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
