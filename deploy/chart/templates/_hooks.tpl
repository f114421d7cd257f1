{{/* The annotations of what a hook's Job needs. It is made first, and removed however the Job ends. */}}
{{- define "portolan.hookSupport" -}}
helm.sh/hook: {{ . }}
helm.sh/hook-weight: "-10"
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end }}

{{- define "portolan.isTrialEnabled" -}}
{{- if dig "enabled" true (.Values.trial | default dict) }}true{{ end -}}
{{- end }}

{{/*
Takes `root`, the Job's `purpose`, the hook's `events`, `deadlineSeconds`, the Pod's own `spec` as YAML, and any other
`input` on which the result depends.
*/}}
{{- define "portolan.hookJob" -}}
{{- $spec := include "portolan.hookJobSpec" . -}}
{{- /* A Job cannot be changed, so `kubectl apply` needs another name for another Job. */ -}}
{{- $suffix := printf "-%s-%s" .purpose (print $spec .input | sha256sum | trunc 8) -}}
{{- $name := print (include "portolan.name" .root | trunc (sub 63 (len $suffix) | int) | trimSuffix "-") $suffix -}}
{{- /* One that fails stays for an hour, with its log. */ -}}
{{- $annotations := dict "helm.sh/hook" .events "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" -}}
{{- $_ := set $annotations "helm.sh/hook-output-log-policy" "hook-failed" -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "portolan.metadata" (dict "root" .root "name" $name "annotations" $annotations) | nindent 2 }}
spec:
  {{- $spec | nindent 2 }}
{{- end }}

{{- define "portolan.hookJobSpec" -}}
{{- $values := .root.Values -}}
{{- $labels := include "portolan.bystanderLabels" .root | fromYaml -}}
{{- $own := dict "app.kubernetes.io/name" "portolan-hook" "app.kubernetes.io/instance" .root.Release.Name -}}
{{- /* A mesh's sidecar would keep the Job from ending. */ -}}
{{- $annotations := dict "sidecar.istio.io/inject" "false" "linkerd.io/inject" "disabled" -}}
backoffLimit: 0
activeDeadlineSeconds: {{ .deadlineSeconds }}
ttlSecondsAfterFinished: 3600
template:
  metadata:
    labels:
      {{- merge $own (($values.trial).podLabels | default dict) $labels | toYaml | nindent 6 }}
    annotations:
      {{- merge $annotations ($values.podAnnotations | default dict) | toYaml | nindent 6 }}
  spec:
    restartPolicy: Never
    {{- include "portolan.podBasics" .root | nindent 4 }}
    {{- /* Anti-affinity would leave it no node where each has a server. */}}
    {{- with omit ($values.affinity | default dict) "podAntiAffinity" }}
    affinity:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    {{- .spec | nindent 4 }}
{{- end }}
