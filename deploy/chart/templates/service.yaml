{{- $service := .Values.service -}}
{{- $type := .Values.serviceType | default "ClusterIP" -}}
{{- $metrics := "{name: metrics, port: 9153, protocol: TCP, targetPort: metrics}" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "portolan.metadata" (dict "root" . "labels" $service.labels "annotations" $service.annotations) | nindent 2 }}
spec:
  type: {{ $type }}
  {{- range $field, $value := omit $service "labels" "annotations" }}
  {{- with $value }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- if and $service.clusterIPs (not $service.clusterIP) }}
  clusterIP: {{ first $service.clusterIPs | quote }}
  {{- end }}
  selector:
    {{- include "portolan.selector" . | nindent 4 }}
  ports:
    - {name: dns, port: 53, protocol: UDP, targetPort: dns}
    - {name: dns-tcp, port: 53, protocol: TCP, targetPort: dns-tcp}
{{- if and (eq $type "ClusterIP") (not $service.externalIPs) }}
    - {{ $metrics }}
{{- else }}
---
# The Service above is open to the outside, and the metrics should not be.
apiVersion: v1
kind: Service
metadata:
  {{- $name := print (include "portolan.name" . | trunc 55 | trimSuffix "-") "-metrics" }}
  {{- include "portolan.metadata" (dict "root" . "name" $name) | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "portolan.selector" . | nindent 4 }}
  ports:
    - {{ $metrics }}
{{- end }}
