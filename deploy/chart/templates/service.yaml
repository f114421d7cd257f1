apiVersion: v1
kind: Service
metadata:
  name: {{ include "portolan.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "portolan.labels" . | fromYaml) .Values.service.labels | toYaml | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- range $field, $value := pick .Values.service "clusterIP" "ipFamilyPolicy" "trafficDistribution" }}
  {{- with $value }}
  {{ $field }}: {{ quote . }}
  {{- end }}
  {{- end }}
  selector:
    {{- include "portolan.selector" . | nindent 4 }}
  ports:
    - {name: dns, port: 53, protocol: UDP, targetPort: dns}
    - {name: dns-tcp, port: 53, protocol: TCP, targetPort: dns-tcp}
    - {name: metrics, port: 9153, protocol: TCP, targetPort: metrics}
