{{- define "portolan.name" -}}
{{- $name := ternary .Release.Name (printf "%s-portolan" .Release.Name) (contains "portolan" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "portolan.selector" -}}
app.kubernetes.io/name: portolan
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "portolan.labels" -}}
{{ include "portolan.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "portolan.metadata" -}}
name: {{ include "portolan.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "portolan.labels" . | nindent 2 }}
{{- end }}

{{- define "portolan.image" -}}
{{- required "set image.repository: no image is published, so build and push one first" .repository -}}
{{- if not (or .tag .digest) }}{{ fail "set image.tag or image.digest" }}{{ end -}}
{{- with .tag }}:{{ . }}{{ end }}{{ with .digest }}@{{ . }}{{ end -}}
{{- end }}

{{/* Port 5353 needs no capability. The Service maps 53 to it. */}}
{{- define "portolan.corefile" -}}
.:5353 {
    errors
    health {
        {{- /* Outlasts three failed readiness probes, after which kube-proxy forgets the UDP flows to this Pod. */}}
        lameduck 20s
    }
    ready
    prometheus :9153
    kubernetes {{ .clusterDomain }} in-addr.arpa ip6.arpa {
        pods {{ .pods }}
        fallthrough in-addr.arpa ip6.arpa
        ttl 30
        {{- if .snapshot.enabled }}
        snapshot /var/lib/portolan/snapshot
        {{- end }}
    }
    forward . {{ join " " .upstreams }}
    cache {{ int .cacheSeconds }}
    loop
    reload
    loadbalance
    {{- with .extraDirectives }}
    {{- trim . | nindent 4 }}
    {{- end }}
}
{{ .extraServerBlocks }}
{{- end }}
