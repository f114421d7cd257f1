{{/* What a Pod needs to run its Corefile. */}}

{{/* A Kubernetes quantity as a plain number. */}}
{{- define "portolan.quantity" -}}
{{- $decimal := dict "n" 1e-9 "u" 1e-6 "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "E" 1e18 -}}
{{- $binary := dict "Ki" 0x1p10 "Mi" 0x1p20 "Gi" 0x1p30 "Ti" 0x1p40 "Pi" 0x1p50 "Ei" 0x1p60 -}}
{{- $unit := regexFind "[a-zA-Z]*$" (toString .) -}}
{{- mulf (toString . | trimSuffix $unit) (get (merge $decimal $binary) $unit | default 1) -}}
{{- end }}

{{/* "true" if the first of two quantities is the smaller. */}}
{{- define "portolan.isLess" -}}
{{- if lt (include "portolan.quantity" (first .) | float64) (include "portolan.quantity" (last .) | float64) }}true{{ end -}}
{{- end }}

{{/* Without a number, multisocket takes up to 4. */}}
{{- define "portolan.threads" -}}
{{- $threads := 1 -}}
{{- range include "portolan.lines" . | fromJsonArray -}}
  {{- if eq (first .words) "multisocket" }}{{ $threads = max $threads (last .words | atoi | default 4) }}{{ end -}}
{{- end -}}
{{- min $threads 64 -}}
{{- end }}

{{/* `resources`, with each "auto" worked out. docs/performance.md has the measurements. */}}
{{- define "portolan.resources" -}}
{{- $resources := deepCopy (.Values.resources | default dict) -}}
{{- $requests := $resources.requests | default dict -}}
{{- $limits := $resources.limits | default dict -}}
{{- $threads := include "portolan.threads" . | int -}}
{{- $further := sub $threads 1 -}}

{{- /* The autoscaler's target is a share of the request. At 100m it would add replicas to an idle server. */ -}}
{{- $cpu := .Values.autoscaling.enabled | empty | ternary "100m" (printf "%dm" (mul 500 $threads)) -}}
{{- $least := dict "cpu" "100m" "memory" "70Mi" -}}
{{- range $kind, $wanted := dict "cpu" $cpu "memory" (printf "%dMi" (add 70 (mul 30 $further))) -}}
  {{- if eq (get $requests $kind | toString) "auto" -}}
    {{- $limit := get $limits $kind -}}
    {{- if and $limit (ne (toString $limit) "auto") (include "portolan.isLess" (list $limit $wanted)) -}}
      {{- $wanted = include "portolan.isLess" (list $limit (get $least $kind)) | empty | ternary $limit (get $least $kind) -}}
    {{- end -}}
    {{- $_ := set $requests $kind $wanted -}}
  {{- end -}}
{{- end -}}

{{- if eq (toString $limits.memory) "auto" -}}
  {{- /* To isolate, each thread holds every Pod's address. */ -}}
  {{- $forPods := include "portolan.hasClusterOption" (list . "isolate") | empty | ternary 0 (mul 40 $threads) -}}
  {{- $limit := printf "%dMi" (add 170 (mul 70 $further) $forPods) -}}
  {{- if and $requests.memory (include "portolan.isLess" (list $limit $requests.memory)) }}{{ $limit = $requests.memory }}{{ end -}}
  {{- $_ := set $limits "memory" $limit -}}
{{- end -}}

{{- range $kind, $limit := $limits -}}
  {{- $request := get $requests $kind -}}
  {{- if and $limit $request (include "portolan.isLess" (list $limit $request)) -}}
    {{- fail (printf "resources.limits.%s (%v) is below resources.requests.%s (%v)" $kind $limit $kind $request) -}}
  {{- end -}}
{{- end -}}
{{- toYaml $resources -}}
{{- end }}

{{/* How long the server answers after SIGTERM. The times of several blocks add up. */}}
{{- define "portolan.lameduckSeconds" -}}
{{- $units := dict "ms" 0.001 "s" 1 "m" 60 "h" 3600 -}}
{{- $seconds := 0.0 -}}
{{- range include "portolan.lines" . | fromJsonArray -}}
  {{- if eq (first .words) "lameduck" -}}
    {{- range regexFindAll `[\d.]+(ms|s|m|h)` (last .words) -1 -}}
      {{- $seconds = addf $seconds (mulf (regexFind `[\d.]+` .) (get $units (regexFind "[a-z]+" .))) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $seconds -}}
{{- end }}

{{- define "portolan.graceSeconds" -}}
{{- $lameduck := include "portolan.lameduckSeconds" . | float64 -}}
{{- $grace := .Values.terminationGracePeriodSeconds -}}
{{- if kindIs "invalid" $grace -}}
  {{- $grace = max 30 (ceil $lameduck | add 10) -}}
{{- else if le (float64 $grace) $lameduck -}}
  {{- fail (printf "terminationGracePeriodSeconds (%v) must be above the lameduck time (%vs), or Pods are killed before they have drained" $grace $lameduck) -}}
{{- end -}}
{{- int $grace -}}
{{- end }}
