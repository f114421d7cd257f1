{{- /* Refuses a change that would take the last ready Pods from behind another DNS Service. */ -}}
{{- define "portolan.handoverRules" -}}
- apiGroups: [""]
  resources: [services, pods]
  verbs: [list]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list]
{{- end }}

{{- define "portolan.handoverPod" -}}
{{- $selector := include "portolan.selector" .root | fromYaml | include "portolan.labelList" -}}
{{- $kept := .keptLabels | fromYaml | include "portolan.labelList" -}}
serviceAccountName: {{ quote .name }}
securityContext:
  {{- include "portolan.podSecurityContext" .root | nindent 2 }}
containers:
  - name: portolan
    {{- include "portolan.containerBasics" .root | nindent 4 }}
    args: {{ list "handover" "--namespace" .root.Release.Namespace "--selector" $selector "--keep" $kept "--port" (include "portolan.port" .root) | toJson }}
    resources:
      requests: {cpu: 100m, memory: 70Mi}
      limits: {memory: 170Mi}
{{- end }}

{{- /* Takes `root`, `purpose`, `events`, and the `keptLabels` that the Pods will still have. */ -}}
{{- define "portolan.handover" -}}
{{- $name := printf "%s-%s" (include "portolan.name" .root) .purpose -}}
{{- $object := dict "root" .root "name" $name "annotations" (include "portolan.hookSupport" .events | fromYaml) -}}
{{ include "portolan.account" $object }}
---
{{ include "portolan.grant" (merge (dict "account" $name "rules" (include "portolan.handoverRules" .)) $object) }}
---
{{- $spec := include "portolan.handoverPod" (dict "root" .root "name" $name "keptLabels" .keptLabels) }}
{{ include "portolan.hookJob" (merge (dict "spec" $spec "deadlineSeconds" 120) (pick . "root" "purpose" "events")) }}
{{- end }}

{{- /*
These cannot depend on `replaces` alone. An upgrade or a rollback runs the hooks of a revision that lacks it, and an
uninstall runs those of the last revision, even if that one was refused.
*/ -}}
{{- $liveLabels := dig "spec" "template" "metadata" "labels" dict (lookup "apps/v1" "Deployment" .Release.Namespace (include "portolan.name" .)) }}
{{- $isBehindAnother := and $liveLabels (include "portolan.otherServices" (dict "root" . "labels" $liveLabels) | fromJsonArray) }}
{{- /* A rollback, even a refused one, may bring this revision's hooks back later. Jobs can run if the trial can. */}}
{{- $canRunJobs := include "portolan.isTrialEnabled" . }}
{{- $isGuarded := or $isBehindAnother (and $canRunJobs (include "portolan.otherServices" (dict "root" .) | fromJsonArray)) }}
{{- /* With no cluster to ask, there may be such a Service. */}}
{{- if or $isGuarded (and $canRunJobs (not (include "portolan.isConnected" .))) }}
{{- $upgrade := dict "root" . "purpose" "handover" "events" "pre-upgrade,pre-rollback" }}
{{ include "portolan.handover" (set $upgrade "keptLabels" (include "portolan.podLabels" .)) }}
{{- end }}
{{- if or $isGuarded .Values.replaces }}
---
{{- /* Services that select the release by name are meant to end with it. */}}
{{- $uninstall := dict "root" . "purpose" "uninstall" "events" "pre-delete" }}
{{ include "portolan.handover" (set $uninstall "keptLabels" (include "portolan.selector" .)) }}
{{- end }}
