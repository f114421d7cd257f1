{{/* Directives that are made from structured values. The schema has checked every word. */}}

{{/* Takes `head`, and a list of `options`. */}}
{{- define "portolan.directive" -}}
{{ .head }}
{{- with .options }} {
{{- range . }}
    {{ . }}
{{- end }}
}
{{- end }}
{{- end }}

{{/* Takes `zone`, `upstreams` and `options`, whose keys are the plugin's in camel case. */}}
{{- define "portolan.forward" -}}
{{- $options := list -}}
{{- range $key, $value := .options -}}
  {{- if kindIs "bool" $value -}}
    {{- if $value }}{{ $options = append $options (snakecase $key) }}{{ end -}}
  {{- else if or (kindIs "string" $value) (kindIs "slice" $value) -}}
    {{- if $value }}{{ $options = append $options (printf "%s %s" (snakecase $key) (join " " $value)) }}{{ end -}}
  {{- else -}}
    {{- $options = append $options (printf "%s %d" (snakecase $key) (int $value)) -}}
  {{- end -}}
{{- end -}}
{{- include "portolan.directive" (dict "head" (printf "forward %s %s" .zone (join " " .upstreams)) "options" $options) -}}
{{- end }}

{{- define "portolan.cache" -}}
{{- $cache := .cache | default dict -}}
{{- $options := list -}}
{{- with $cache.successCapacity }}{{ $options = append $options (printf "success %d" (int .)) }}{{ end -}}
{{- with $cache.denialCapacity }}{{ $options = append $options (printf "denial %d" (int .)) }}{{ end -}}
{{- with $cache.disableSuccess }}{{ $options = append $options (print "disable success " (join " " .)) }}{{ end -}}
{{- with $cache.disableDenial }}{{ $options = append $options (print "disable denial " (join " " .)) }}{{ end -}}
{{- with $cache.servfail }}{{ $options = append $options (print "servfail " .) }}{{ end -}}
{{- with $cache.prefetch }}{{ $options = append $options (printf "prefetch %d" (int .)) }}{{ end -}}
{{- if $cache.keepttl }}{{ $options = append $options "keepttl" }}{{ end -}}
{{- with $cache.serveStale -}}
  {{- $options = append $options (printf "serve_stale %s %s" . ($cache.serveStaleMode | default "verify")) -}}
{{- end -}}
{{- include "portolan.directive" (dict "head" (printf "cache %d" (int .cacheSeconds)) "options" $options) -}}
{{- end }}

{{/* Lines of `kubernetes`. */}}
{{- define "portolan.isolate" -}}
pods verified
isolate{{ with .label }} {{ . }}{{ end }}
{{- with .shared }}
isolate_shared {{ join " " . }}
{{- end }}
{{- with .trusted }}
isolate_trusted {{ join " " . }}
{{- end }}
{{- end }}

{{/* With no file named, it would answer from the Pod's own /etc/hosts too. */}}
{{- define "portolan.hosts" -}}
hosts /dev/null {
    {{- range . }}
    {{ .ip }} {{ join " " .hostnames }}
    {{- end }}
    ttl 30
    reload 0
    fallthrough
}
{{- end }}
