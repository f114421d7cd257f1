{{- /* Runs the server on the new Corefile before any Pod that serves can see it. */ -}}
{{- define "portolan.trialPod" -}}
{{- $root := .root -}}
{{- $args := list "trial" "--port" (include "portolan.port" $root) "--timeout" (printf "%ds" .timeoutSeconds) -}}
{{- if include "portolan.readinessProbe" $root }}{{ $args = concat $args (list "--ready" "8181") }}{{ end -}}
{{- if include "portolan.livenessProbe" $root }}{{ $args = concat $args (list "--health" "8080") }}{{ end -}}
{{- $probes := ($root.Values.trial).probes | default list -}}
{{- with include "portolan.clusterZone" $root }}{{ $probes = prepend $probes (print "kubernetes.default.svc." .) }}{{ end -}}
{{- range $probes }}{{ $args = concat $args (list "--probe" .) }}{{ end -}}
{{- /* It takes no load, and should not push another Pod off its node for cores that it will not use. */ -}}
{{- $resources := include "portolan.resources" $root | fromYaml -}}
{{- if include "portolan.isLess" (list "100m" (($resources.requests).cpu | default 0)) -}}
  {{- $_ := set $resources.requests "cpu" "100m" -}}
{{- end -}}
serviceAccountName: {{ quote .account }}
securityContext:
  {{- include "portolan.serverSecurityContext" $root | nindent 2 }}
{{- with $root.Values.initContainers }}
initContainers:
  {{- toYaml . | nindent 2 }}
{{- end }}
containers:
  - name: portolan
    {{- include "portolan.containerBasics" $root | nindent 4 }}
    args: {{ concat $args (list "--") (include "portolan.serverArgs" $root | fromJsonArray) | toJson }}
    resources:
      {{- toYaml $resources | nindent 6 }}
    volumeMounts:
      {{- include "portolan.volumeMounts" $root | nindent 6 }}
volumes:
  {{- include "portolan.volumes" (dict "root" $root "configMap" .name) | nindent 2 }}
{{- end }}

{{- /* Empty if the Corefile names none, or may hide the API server's Service. */ -}}
{{- define "portolan.clusterZone" -}}
{{- if .Values.corefile -}}
  {{- $zones := list -}}
  {{- $multiclusterZones := list -}}
  {{- $isFiltered := false -}}
  {{- range include "portolan.lines" . | fromJsonArray -}}
    {{- if has (first .words) (list "labels" "manifests" "namespace_labels" "namespaces" "view") }}{{ $isFiltered = true }}{{ end -}}
    {{- range eq (first .words) "kubernetes" | ternary (rest .words) list -}}
      {{- $zone := include "portolan.zone" . -}}
      {{- if and (regexMatch `^[-.a-z0-9]+$` $zone) (not (hasSuffix ".arpa" $zone)) }}{{ $zones = append $zones $zone }}{{ end -}}
    {{- end -}}
    {{- range eq (first .words) "multicluster" | ternary (rest .words) list -}}
      {{- $multiclusterZones = append $multiclusterZones (include "portolan.zone" .) -}}
    {{- end -}}
  {{- end -}}
  {{- range $multiclusterZones }}{{ $zones = without $zones . }}{{ end -}}
  {{- if not $isFiltered }}{{ first $zones | default "" }}{{ end -}}
{{- else -}}
  {{- .Values.clusterDomain -}}
{{- end -}}
{{- end }}

{{- if include "portolan.isTrialEnabled" . }}
{{- $events := "pre-install,pre-upgrade" }}
{{- $support := include "portolan.hookSupport" $events | fromYaml }}
{{- $name := print (include "portolan.name" .) "-trial" }}
{{- $files := include "portolan.files" . }}
{{- $rules := include "portolan.serverRules" . }}
{{- $timeout := (.Values.trial).timeoutSeconds | default 60 | int }}
{{- $account := include "portolan.accountName" . }}
{{- if dig "create" true (.Values.serviceAccount | default dict) }}
{{- $account = $name }}
{{- $annotations := merge dict $support ((.Values.serviceAccount).annotations | default dict) }}
{{ include "portolan.account" (dict "root" . "name" $name "annotations" $annotations) }}
---
{{- end }}
{{- $role := print (include "portolan.roleName" .) ":trial" }}
{{ include "portolan.grant" (dict "root" . "name" $role "isClusterWide" true "annotations" $support "account" $account "rules" $rules) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "portolan.metadata" (dict "root" . "name" $name "annotations" $support) | nindent 2 }}
data:
  {{- $files | nindent 2 }}
---
{{- $spec := include "portolan.trialPod" (dict "root" . "name" $name "account" $account "timeoutSeconds" $timeout) }}
{{- /* The deadline leaves two minutes to pull the image. */}}
{{- $job := dict "root" . "purpose" "trial" "events" $events "deadlineSeconds" (add $timeout 120) }}
{{ include "portolan.hookJob" (merge $job (dict "spec" $spec "input" (print $files $rules))) }}
{{- end }}
