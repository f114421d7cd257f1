apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "portolan.metadata" (dict "root" .) | nindent 2 }}
data:
  {{- include "portolan.files" . | nindent 2 }}
