{{- $corefile := .Values.corefile | default (include "portolan.corefile" .Values) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "portolan.metadata" . | nindent 2 }}
data:
  {{- merge (dict "Corefile" $corefile) .Values.extraFiles | toYaml | nindent 2 }}
