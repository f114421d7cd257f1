{{/* Reads Corefile text by the rules of src/corefile/lexer.ts, so that the chart knows what the server will see. */}}

{{/* The same text with no BOM or CR, which only a whole file may have. */}}
{{- define "portolan.plainText" -}}
{{- $text := . | default "" | trimPrefix "\ufeff" -}}
{{- $text | replace "\r" (ternary "" "\n" (contains "\n" $text)) -}}
{{- end }}

{{/*
Gives, as a JSON list of {depth, words}, the keys and the directives that other templates ask about, also those
imported from extraFiles. Takes `root`, `text`, the `depth` at which it stands, and the `field` that it came from.
With a `field`, text that would not keep to its place is refused.
*/}}
{{- define "portolan.scan" -}}
{{- $wanted := list "forward" "hosts" "isolate" "kubernetes" "labels" "lameduck" "manifests" "multicluster" "multisocket" "namespace_labels" "namespaces" "snapshot" "view" -}}
{{- $pieces := `\n|#[^\n]*|"(?s:\\.|[^"\\])*"|"|[^\s\v\x{85}\p{Z}]+` -}}
{{- $found := list -}}
{{- $words := list -}}
{{- $depth := int .depth -}}
{{- range $piece := regexFindAll $pieces (print (include "portolan.plainText" .text) "\n") -1 -}}
  {{- $word := $piece | splitList "#" | first -}}
  {{- if eq $piece `"` -}}
    {{- with $.field }}{{ fail (printf "%s: a quotation mark is never closed" .) }}{{ end -}}
  {{- else if hasPrefix `"` $piece -}}
    {{- $word = $piece | trimPrefix `"` | trimSuffix `"` -}}
  {{- end -}}
  {{- if or (contains "{$" $word) (contains "{%" $word) -}}
    {{- $word = include "portolan.expand" (dict "word" $word "env" $.root.Values.extraEnv) -}}
  {{- end -}}

  {{- if has $word (list "{" "}") | or (eq $piece "\n") -}}
    {{- if and (eq (len $words) 2) (eq (first $words) "import") -}}
      {{- $import := dict "root" $.root "pattern" (last $words) "depth" $depth "open" ($.open | default list) -}}
      {{- $found = concat $found (include "portolan.scanImport" $import | fromJsonArray) -}}
    {{- else if and $words (or (eq $depth 0) (has (first $words) $wanted)) -}}
      {{- $found = append $found (dict "depth" $depth "words" $words) -}}
    {{- end -}}
    {{- $words = list -}}
    {{- if eq $word "{" }}{{ $depth = add1 $depth | int }}{{ else if eq $word "}" }}{{ $depth = sub $depth 1 | int }}{{ end -}}
    {{- if and $.field (lt $depth (int $.depth)) -}}
      {{- fail (printf `%s: a "}" closes a block that this text did not open; "{" must be a word of its own` $.field) -}}
    {{- end -}}
  {{- else if $word -}}
    {{- $words = append $words $word -}}
  {{- end -}}
{{- end -}}
{{- if and .field (gt $depth (int .depth)) }}{{ fail (printf `%s: a "{" is never closed` .field) }}{{ end -}}
{{- toJson ($found | default list) -}}
{{- end }}

{{/* `open` lists the files whose imports led here. */}}
{{- define "portolan.scanImport" -}}
{{- $glob := .pattern | clean | trimPrefix "/etc/coredns/" | regexQuoteMeta | replace `\*` ".*" | replace `\?` "." -}}
{{- $found := list -}}
{{- range $name, $text := .root.Values.extraFiles -}}
  {{- if and (regexMatch (printf "^%s$" $glob) $name) (not (has $name $.open)) -}}
    {{- $field := printf "extraFiles[%q]" $name -}}
    {{- $file := dict "root" $.root "text" $text "depth" $.depth "open" (append $.open $name) -}}
    {{- if gt $.depth 0 }}{{ $_ := set $file "field" $field }}{{ end -}}
    {{- $found = concat $found (include "portolan.scan" $file | fromJsonArray) -}}
  {{- end -}}
{{- end -}}
{{- toJson ($found | default list) -}}
{{- end }}

{{/* A variable that extraEnv gives no plain value counts as empty. */}}
{{- define "portolan.expand" -}}
{{- $word := .word -}}
{{- range until 8 -}}
  {{- range $variable := regexFindAll `\{\$[^{}]+\}|\{%[^{}%]+%\}` $word -1 -}}
    {{- $value := "" -}}
    {{- range $.env }}{{ if eq .name (trimAll "{$%}" $variable) }}{{ $value = .value | default "" }}{{ end }}{{ end -}}
    {{- $word = replace $variable (toString $value) $word -}}
  {{- end -}}
{{- end -}}
{{- $word -}}
{{- end }}

{{/* The lines of the Corefile that the Pods get. Many templates ask and scanning is slow, so the result is kept. */}}
{{- define "portolan.lines" -}}
{{- if not .portolanLines -}}
  {{- $_ := include "portolan.scan" (dict "root" . "text" (include "portolan.corefile" .) "depth" 0) | set . "portolanLines" -}}
{{- end -}}
{{- .portolanLines -}}
{{- end }}

{{/* Takes the root and a name. "true" if that Corefile has this option of `kubernetes`, also in a snippet. */}}
{{- define "portolan.hasClusterOption" -}}
{{- $isFound := false -}}
{{- range include "portolan.lines" (first .) | fromJsonArray -}}
  {{- if and .depth (eq (first .words) (last $)) }}{{ $isFound = true }}{{ end -}}
{{- end -}}
{{- if $isFound }}true{{ end -}}
{{- end }}

{{/* A name as zones are compared: in lower case, and without its final dot. The root is empty. */}}
{{- define "portolan.zone" -}}
{{- . | lower | trimSuffix "." -}}
{{- end }}

{{/* The zones, as a JSON list, that a word stands for: itself, or the reverse zones of an IPv4 CIDR. */}}
{{- define "portolan.zones" -}}
{{- $zones := list (include "portolan.zone" .) -}}
{{- if regexMatch `^(\d{1,3}\.){3}\d{1,3}/([1-9]|[12]\d|3[0-2])$` . -}}
  {{- $parts := regexSplit "[./]" . -1 -}}
  {{- $bits := last $parts | atoi -}}
  {{- $whole := div (sub $bits 1) 8 | int -}}
  {{- $count := index (list 128 64 32 16 8 4 2 1) (mod (sub $bits 1) 8) -}}
  {{- $first := mul (div (index $parts $whole | atoi) $count) $count -}}
  {{- $parent := append (slice $parts 0 $whole | reverse) "in-addr.arpa" | join "." -}}
  {{- $zones = list -}}
  {{- range until $count }}{{ $zones = append $zones (printf "%d.%s" (add $first .) $parent) }}{{ end -}}
{{- end -}}
{{- toJson $zones -}}
{{- end }}
