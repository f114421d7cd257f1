{{- /* Values that the schema lets pass one by one, and that cannot work together. Prints nothing. */ -}}
{{- $values := .Values -}}
{{- $joining := include "portolan.joining" . | fromJson -}}
{{- $service := $values.service -}}

{{- with $values.autoscaling -}}
  {{- if and .enabled ($values.autoscaler).enabled -}}
    {{- fail "autoscaling.enabled and autoscaler.enabled would undo each other's work: choose one" -}}
  {{- else if and .enabled (gt (int .minReplicas) (int .maxReplicas)) -}}
    {{- fail (printf "autoscaling.minReplicas (%v) is above autoscaling.maxReplicas (%v)" .minReplicas .maxReplicas) -}}
  {{- else if .enabled -}}
    {{- $resources := include "portolan.resources" $ | fromYaml -}}
    {{- if not (or ($resources.requests).cpu ($resources.limits).cpu) -}}
      {{- fail "autoscaling needs resources.requests.cpu, of which its target is a share" -}}
    {{- end -}}
  {{- else if and $values.replaces (eq (toString $values.replicaCount) "0") (not ($values.autoscaler).enabled) -}}
    {{- fail (printf "replicaCount is 0, which may leave %s with no Pod: unset replaces first" $values.replaces) -}}
  {{- end -}}
{{- end -}}

{{- with $values.rollingUpdate -}}
  {{- $isZero := list "0" "0%" -}}
  {{- if and (has (toString .maxSurge) $isZero) (has (.maxUnavailable | default 0 | toString) $isZero) -}}
    {{- fail "rollingUpdate.maxSurge and rollingUpdate.maxUnavailable cannot both be 0" -}}
  {{- end -}}
{{- end -}}

{{- if not (or (dig "create" true ($values.serviceAccount | default dict)) $values.serviceAccount.name) -}}
  {{- fail "serviceAccount.name is needed when serviceAccount.create is false" -}}
{{- end -}}

{{- if $values.corefile -}}
  {{- range $field := list "stubDomains" "hosts" "forward" "cache" -}}
    {{- if get $values $field }}{{ fail (printf "%s has no effect with corefile: write it there" $field) }}{{ end -}}
  {{- end -}}
{{- end -}}

{{- if and $values.corefile (not (kindIs "invalid" $values.lameduckSeconds)) -}}
  {{- fail "lameduckSeconds has no effect with corefile: write it there" -}}
{{- end -}}

{{- if ($values.isolate).enabled -}}
  {{- if $values.corefile -}}
    {{- fail "isolate has no effect with corefile: write its lines in the kubernetes directive there" -}}
  {{- else if eq $values.pods "disabled" -}}
    {{- fail "isolate needs pods: verified, and pods is disabled" -}}
  {{- end -}}
  {{- $isIsolated := list -}}
  {{- range include "portolan.lines" . | fromJsonArray -}}
    {{- if and (eq (first .words) "kubernetes") (eq (int .depth) 1) -}}
      {{- $isIsolated = append $isIsolated false -}}
    {{- else if and (eq (first .words) "isolate") (eq (int .depth) 2) -}}
      {{- $isIsolated = append (initial $isIsolated) true -}}
    {{- end -}}
  {{- end -}}
  {{- if has false $isIsolated -}}
    {{- fail "isolate: a kubernetes directive of your own would show every Namespace; give it the isolate lines too" -}}
  {{- end -}}
{{- end -}}

{{- range include "portolan.otherServices" (dict "root" . "labels" (include "portolan.podLabels" . | fromYaml)) | fromJsonArray -}}
  {{- $name := .metadata.name -}}
  {{- range .spec.ports -}}
    {{- if and (eq (int .port) 53) (not (kindIs "string" .targetPort)) (ne (int .targetPort) (int $joining.port)) -}}
      {{- fail (printf "podLabels and customLabels put the Pods behind %s, which sends to port %v, where they do not listen; set replaces: %s, or remove the label" $name .targetPort $name) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- /* Only a sidecar could answer on a port whose blocks are served on another. */ -}}
{{- if not (or $values.extraContainers $values.initContainers) -}}
  {{- range include "portolan.lines" . | fromJsonArray -}}
    {{- range eq (first .words) "forward" | ternary .words list -}}
      {{- $port := regexFind `:\d+$` . | trimPrefix ":" | default "53" -}}
      {{- if and (regexMatch `^(dns://)?127\.0\.0\.1(:53|:5353)?$` .) (ne $port (toString $joining.port)) -}}
        {{- fail (printf "the Corefile forwards to %s, but the Pods listen on port %v; write 127.0.0.1:%v" . $joining.port $joining.port) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- if and $service.clusterIP $service.clusterIPs (ne (first $service.clusterIPs) $service.clusterIP) -}}
  {{- fail "service.clusterIP must be the first of service.clusterIPs" -}}
{{- end -}}
{{- $type := $values.serviceType | default "ClusterIP" -}}
{{- if and (ne $type "ClusterIP") (eq (toString $service.clusterIP) "None") -}}
  {{- fail (printf "service.clusterIP cannot be None with serviceType %s" $type) -}}
{{- end -}}
{{- range $field, $value := $service -}}
  {{- if and $value (hasPrefix "loadBalancer" $field) (ne $type "LoadBalancer") -}}
    {{- fail (printf "service.%s needs serviceType LoadBalancer" $field) -}}
  {{- end -}}
{{- end -}}
{{- if and $service.externalTrafficPolicy (eq $type "ClusterIP") (not $service.externalIPs) -}}
  {{- fail "service.externalTrafficPolicy needs serviceType NodePort or LoadBalancer, or service.externalIPs" -}}
{{- end -}}

{{- $addresses := append ($service.clusterIPs | default list) $service.clusterIP | compact -}}
{{- range $addresses -}}
  {{- if has . $joining.addresses -}}
    {{- fail (printf "service.clusterIP: %s stays with %s; the chart's Service needs another address, or none" . $values.replaces) -}}
  {{- end -}}
{{- end -}}

{{- if not $values.corefile -}}
  {{- $assigned := ((lookup "v1" "Service" .Release.Namespace (include "portolan.name" .)).spec).clusterIPs | default list -}}
  {{- $ours := list (printf "127.0.0.1:%v" $joining.port) -}}
  {{- range concat $addresses $assigned $joining.addresses -}}
    {{- $ours = concat $ours (list (lower .) (printf (contains ":" . | ternary "[%s]:53" "%s:53") (lower .))) -}}
  {{- end -}}
  {{- $lists := dict "upstreams" $values.upstreams -}}
  {{- range $zone, $stub := $values.stubDomains -}}
    {{- if kindIs "map" $stub }}{{ $stub = $stub.upstreams }}{{ end -}}
    {{- $_ := set $lists (printf "stubDomains[%q]" $zone) $stub -}}
  {{- end -}}
  {{- range $field, $upstreams := $lists -}}
    {{- range $upstreams -}}
      {{- if has (lower . | trimPrefix "dns://") $ours -}}
        {{- fail (printf "%s: %s is an address of this server, so queries would go in a circle" $field .) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
