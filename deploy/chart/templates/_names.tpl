{{- define "portolan.name" -}}
{{- $name := ternary .Release.Name (printf "%s-portolan" .Release.Name) (contains "portolan" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* Roles are cluster-wide, and two namespaces may hold releases of one name. */}}
{{- define "portolan.roleName" -}}
{{ .Release.Namespace }}:{{ include "portolan.name" . }}
{{- end }}

{{- define "portolan.accountName" -}}
{{ (.Values.serviceAccount).name | default (include "portolan.name" .) }}
{{- end }}

{{- define "portolan.selector" -}}
app.kubernetes.io/name: portolan
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "portolan.labels" -}}
{{- $labels := include "portolan.selector" . | fromYaml -}}
{{- $_ := set $labels "app.kubernetes.io/managed-by" .Release.Service -}}
{{- $_ := set $labels "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_") -}}
{{- merge $labels (.Values.customLabels | default dict) | toYaml -}}
{{- end }}

{{/* Takes `root`, and any of `name`, `namespace`, `isClusterWide`, `labels` and `annotations`. */}}
{{- define "portolan.metadata" -}}
name: {{ .name | default (include "portolan.name" .root) | quote }}
{{- if not .isClusterWide }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
{{- end }}
labels:
  {{- merge (include "portolan.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- with merge dict (.annotations | default dict) (.root.Values.customAnnotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "portolan.image" -}}
{{- required "set image.repository: no image is published, so build and push one first" .repository -}}
{{- if not (or .tag .digest) }}{{ fail "set image.tag or image.digest" }}{{ end -}}
{{- with .tag }}:{{ . }}{{ end }}{{ with .digest }}@{{ . }}{{ end -}}
{{- end }}
