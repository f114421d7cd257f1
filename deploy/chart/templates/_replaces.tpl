{{/* What the chart learns from the cluster in order to serve behind a Service that is not its own. */}}

{{/* "true" unless the chart is only being printed, as by `helm template` and Argo CD, when lookups find nothing. */}}
{{- define "portolan.isConnected" -}}
{{- if (lookup "v1" "Service" "default" "").items }}true{{ end -}}
{{- end }}

{{/*
What the Pods need in order to join the Service of `replaces`, as JSON: its selector's `labels`, the `port` to listen
on, the `namedPorts` that it targets and the server's container lacks, and its `addresses`.
*/}}
{{- define "portolan.joining" -}}
{{- $joining := dict "labels" dict "port" 5353 "namedPorts" list "addresses" list -}}
{{- with $name := .Values.replaces -}}
  {{- $subject := printf "replaces: the Service %s/%s" $.Release.Namespace $name -}}
  {{- if eq $name (include "portolan.name" $) }}{{ fail (print $subject " is the chart's own; change fullnameOverride") }}{{ end -}}
  {{- $spec := (lookup "v1" "Service" $.Release.Namespace $name).spec -}}
  {{- if not $spec -}}
    {{- if include "portolan.isConnected" $ -}}
      {{- fail (print $subject " does not exist; the release must be in the namespace of that Service") -}}
    {{- end -}}
    {{- $spec = dict "selector" (dict "k8s-app" "kube-dns") "ports" (list (dict "port" 53 "targetPort" 53)) -}}
  {{- end -}}

  {{- if not $spec.selector }}{{ fail (print $subject " has no selector, so no Pod can join it") }}{{ end -}}
  {{- $fixed := include "portolan.selector" $ | fromYaml | merge (dict "pod-template-hash" "of their own") -}}
  {{- range $key, $value := $spec.selector -}}
    {{- if and (hasKey $fixed $key) (ne (get $fixed $key) $value) -}}
      {{- fail (printf "%s selects %s=%s, which the chart's Pods cannot have; take that label out of its selector" $subject $key $value) -}}
    {{- end -}}
  {{- end -}}

  {{- $servesDns := false -}}
  {{- $numbers := list -}}
  {{- range $spec.ports -}}
    {{- if eq (int .port) 53 -}}
      {{- $servesDns = true -}}
      {{- if not (kindIs "string" .targetPort) }}{{ $numbers = append $numbers (int .targetPort) | uniq }}{{ end -}}
    {{- end -}}
  {{- end -}}
  {{- if not $servesDns }}{{ fail (print $subject " has no port 53") }}{{ end -}}
  {{- if gt (len $numbers) 1 }}{{ fail (print $subject " sends UDP and TCP to different ports, and the server has one") }}{{ end -}}
  {{- $port := first $numbers | default 53 -}}

  {{- $namedPorts := list -}}
  {{- range $spec.ports -}}
    {{- $isDns := eq (int .port) 53 -}}
    {{- $ownName := ternary (eq (toString .protocol) "UDP" | ternary "dns" "dns-tcp") "metrics" $isDns -}}
    {{- if and (kindIs "string" .targetPort) (ne .targetPort $ownName) (or $isDns (eq (int .port) 9153)) -}}
      {{- $namedPorts = append $namedPorts (dict "name" .targetPort "containerPort" (ternary $port 9153 $isDns) "protocol" .protocol) -}}
    {{- end -}}
  {{- end -}}
  {{- $joining = dict "labels" $spec.selector "port" $port "namedPorts" $namedPorts "addresses" ($spec.clusterIPs | default list) -}}
{{- end -}}
{{- toJson $joining -}}
{{- end }}

{{- define "portolan.port" -}}
{{- (include "portolan.joining" . | fromJson).port | int -}}
{{- end }}

{{/* "true" if `labels` meet a label `selector`. */}}
{{- define "portolan.selects" -}}
{{- $terms := .selector.matchExpressions | default list -}}
{{- range $key, $value := .selector.matchLabels -}}
  {{- $terms = append $terms (dict "key" $key "operator" "In" "values" (list $value)) -}}
{{- end -}}
{{- $selects := true -}}
{{- range $terms -}}
  {{- $isFound := and (hasKey $.labels .key) (or (not .values) (has (get $.labels .key) .values)) -}}
  {{- if ne $isFound (has .operator (list "In" "Exists")) }}{{ $selects = false }}{{ end -}}
{{- end -}}
{{- if $selects }}true{{ end -}}
{{- end }}

{{/* As a JSON list, the other Services on port 53 in the namespace. With `labels`, those that select them. Takes `root`. */}}
{{- define "portolan.otherServices" -}}
{{- $found := list -}}
{{- range $service := (lookup "v1" "Service" .root.Release.Namespace "").items -}}
  {{- $isDns := false -}}
  {{- range .spec.ports }}{{ if eq (int .port) 53 }}{{ $isDns = true }}{{ end }}{{ end -}}
  {{- $selects := or (not $.labels) (and .spec.selector (include "portolan.selects" (dict "selector" (dict "matchLabels" .spec.selector) "labels" $.labels))) -}}
  {{- if and $isDns $selects (ne .metadata.name (include "portolan.name" $.root)) }}{{ $found = append $found $service }}{{ end -}}
{{- end -}}
{{- toJson ($found | default list) -}}
{{- end }}

{{/* The name of the old DNS's disruption budget, if it covers our Pods too. A Pod with two cannot be evicted. */}}
{{- define "portolan.inheritedBudget" -}}
{{- if .Values.replaces -}}
  {{- $labels := include "portolan.podLabels" . | fromYaml -}}
  {{- $name := "" -}}
  {{- range (lookup "policy/v1" "PodDisruptionBudget" .Release.Namespace "").items -}}
    {{- if and (ne .metadata.name (include "portolan.name" $)) (hasKey .spec "selector") -}}
      {{- if include "portolan.selects" (dict "selector" .spec.selector "labels" $labels) }}{{ $name = .metadata.name }}{{ end -}}
    {{- end -}}
  {{- end -}}
  {{- $name -}}
{{- end -}}
{{- end }}

{{/* The name of the Deployment that `replaces` takes over from. */}}
{{- define "portolan.oldDeployment" -}}
{{- $selector := dict "matchLabels" (include "portolan.joining" . | fromJson).labels -}}
{{- $name := "coredns" -}}
{{- range (lookup "apps/v1" "Deployment" .Release.Namespace "").items -}}
  {{- $isBehind := include "portolan.selects" (dict "selector" $selector "labels" .spec.template.metadata.labels) -}}
  {{- if and $isBehind (ne .metadata.name (include "portolan.name" $)) }}{{ $name = .metadata.name }}{{ end -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{/* A map of labels as kubectl's -l takes it. */}}
{{- define "portolan.labelList" -}}
{{- $pairs := list -}}
{{- range $key, $value := . }}{{ $pairs = append $pairs (print $key "=" $value) }}{{ end -}}
{{- join "," $pairs -}}
{{- end }}
