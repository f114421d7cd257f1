{{- if and .Values.podDisruptionBudget.enabled (not (include "portolan.inheritedBudget" .)) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "portolan.metadata" (dict "root" .) | nindent 2 }}
spec:
  maxUnavailable: {{ toJson .Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "portolan.selector" . | nindent 6 }}
{{- end }}
