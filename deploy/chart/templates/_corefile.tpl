{{/* The ConfigMap's data. */}}
{{- define "portolan.files" -}}
{{- merge (dict "Corefile" (include "portolan.corefile" .)) (.Values.extraFiles | default dict) | toYaml -}}
{{- end }}

{{/*
Its text does not depend on the port of the Pods, which -dns.remap sets. During an upgrade, old Pods and new ones
read the same ConfigMap.
*/}}
{{- define "portolan.corefile" -}}
{{- $extra := include "portolan.plainText" .Values.extraServerBlocks -}}
{{- $lines := include "portolan.scan" (dict "root" . "text" $extra "depth" 0 "field" "extraServerBlocks") | fromJsonArray -}}
{{- $blocks := include "portolan.blockZones" $lines | fromJsonArray -}}
{{- $names := list -}}
{{- range $lines }}{{ $names = append $names (first .words) }}{{ end -}}
{{- $hasRootView := and (has "view" $names) (has "" $blocks) -}}
{{- $parts := list -}}
{{- if .Values.corefile -}}
  {{- $parts = list (include "portolan.ownCorefile" .) -}}
{{- else -}}
  {{- $context := dict "root" . "blocks" $blocks "isShadowed" (and $hasRootView (not (has "kubernetes" $names))) -}}
  {{- $parts = list (include "portolan.mainBlock" $context) (include "portolan.hostBlocks" $context) -}}
{{- end -}}
{{- /* Of the blocks of one zone the first takes a query, so a view of the root must come before the main block. */ -}}
{{- if $hasRootView -}}
  {{- $parts = concat (rest $parts) (list $extra (first $parts)) -}}
{{- else -}}
  {{- $parts = append $parts $extra -}}
{{- end -}}
{{- compact $parts | join "\n" -}}
{{- end }}

{{/* The zones, as a JSON list, that scanned blocks serve behind the Service. */}}
{{- define "portolan.blockZones" -}}
{{- $zones := list -}}
{{- range . -}}
  {{- if not .depth -}}
    {{- range .words -}}
      {{- $key := regexReplaceAll `:(53|5353)$` (. | lower | trimSuffix "," | trimPrefix "dns://") "" -}}
      {{- if and $key (not (contains ":" $key)) }}{{ $zones = concat $zones (include "portolan.zones" $key | fromJsonArray) }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toJson $zones -}}
{{- end }}

{{/*
Stub domains are `forward` lines here and not blocks, so that `hosts` and `kubernetes` come before them, and
extraDirectives apply to them. Takes `root`, the zones of the user's `blocks`, and `isShadowed` if a view of the root
that knows no cluster comes first.
*/}}
{{- define "portolan.mainBlock" -}}
{{- $values := .root.Values -}}
{{- $extra := include "portolan.plainText" $values.extraDirectives | trim -}}
{{- $clusterDomain := include "portolan.zone" $values.clusterDomain -}}

{{- $forwarded := list -}}
{{- range include "portolan.scan" (dict "root" .root "text" $extra "depth" 1 "field" "extraDirectives") | fromJsonArray -}}
  {{- if and (eq (first .words) "forward") (rest .words) -}}
    {{- /* Of a CIDR's zones, `forward` takes only the first. */ -}}
    {{- $forwarded = append $forwarded (index .words 1 | include "portolan.zones" | fromJsonArray | first) -}}
  {{- else if and (eq (first .words) "hosts") $values.hosts -}}
    {{- fail "hosts: extraDirectives has a hosts directive too, and a block takes only one" -}}
  {{- end -}}
{{- end -}}

{{- $stubs := dict -}}
{{- range $name, $stub := $values.stubDomains -}}
  {{- range $zone := empty $stub | ternary list (include "portolan.zones" $name | fromJsonArray) -}}
    {{- if eq $zone $clusterDomain -}}
      {{- fail (printf "stubDomains: %s is the cluster domain" $name) -}}
    {{- else if or (hasKey $stubs $zone) (has $zone $forwarded) (has $zone $.blocks) -}}
      {{- fail (printf "stubDomains: %s is given twice: here, in extraDirectives or in extraServerBlocks" $name) -}}
    {{- end -}}
    {{- $_ := set $stubs $zone (kindIs "map" $stub | ternary $stub (dict "upstreams" $stub)) -}}
  {{- end -}}
{{- end -}}
{{- $stubZones := concat (keys $stubs | sortAlpha) (compact $forwarded) | uniq -}}

{{- /* The block with the longest zone gets a query, so this one names what a user's block would take from it. */ -}}
{{- $keys := list "." -}}
{{- range $zone := prepend $stubZones $clusterDomain -}}
  {{- range $.blocks -}}
    {{- if and (or $.isShadowed (hasSuffix (print "." .) $zone)) (not (has $zone $.blocks)) }}{{ $keys = append $keys $zone }}{{ end -}}
  {{- end -}}
{{- end -}}

{{- range uniq $keys }}{{ . }}:5353 {{ end }}{
    errors
    health {
        lameduck {{ kindIs "invalid" $values.lameduckSeconds | ternary 20 $values.lameduckSeconds | int }}s
    }
    ready
    prometheus :9153
    {{- with $values.hosts }}
    {{- include "portolan.hosts" . | nindent 4 }}
    {{- end }}
    kubernetes {{ $values.clusterDomain }} in-addr.arpa ip6.arpa {
        {{- if ($values.isolate).enabled }}
        {{- include "portolan.isolate" $values.isolate | nindent 8 }}
        {{- else }}
        pods {{ $values.pods }}
        {{- end }}
        fallthrough in-addr.arpa ip6.arpa
        {{- range $stubZones }}{{ if hasSuffix (print "." $clusterDomain) . }} {{ . }}{{ end }}{{ end }}
        ttl 30
        {{- if ($values.snapshot).enabled }}
        snapshot /var/lib/portolan/snapshot
        {{- end }}
    }
    {{- include "portolan.cache" $values | nindent 4 }}
    loop
    reload
    loadbalance
    {{- /* The first `forward` that covers a name takes it, so the longest zones come first, and the root last. */}}
    {{- $byLength := list }}
    {{- range keys $stubs }}{{ $byLength = append $byLength (printf "%03d %s" (sub 999 (len .)) .) }}{{ end }}
    {{- range $byLength | sortAlpha }}
    {{- $zone := splitList " " . | last }}
    {{- $stub := get $stubs $zone }}
    {{- $except := list }}
    {{- range $forwarded }}{{ if hasSuffix (print "." $zone) . }}{{ $except = append $except . }}{{ end }}{{ end }}
    {{- $options := set (omit $stub "upstreams") "except" $except }}
    {{- include "portolan.forward" (dict "zone" $zone "upstreams" $stub.upstreams "options" $options) | nindent 4 }}
    {{- end }}
    {{- with $extra }}
    {{- nindent 4 . }}
    {{- end }}
    {{- include "portolan.forward" (dict "zone" "." "upstreams" $values.upstreams "options" $values.forward) | nindent 4 }}
}
{{ end }}

{{/* A block for each static host that a user's block would take. The view leaves the names below it to that block. */}}
{{- define "portolan.hostBlocks" -}}
{{- $entries := dict -}}
{{- range $host := .root.Values.hosts -}}
  {{- range $host.hostnames -}}
    {{- $name := include "portolan.zone" . -}}
    {{- range $.blocks -}}
      {{- if hasSuffix (print "." .) (print "." $name) -}}
        {{- $entry := dict "ip" $host.ip "hostnames" (list $name) -}}
        {{- $_ := set $entries $name (append (get $entries $name | default list) $entry | uniq) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $name, $hosts := $entries -}}
{{ $name }}:5353 {
    view hosts {
        expr name() == '{{ $name }}.'
    }
    prometheus :9153
    {{- include "portolan.hosts" $hosts | nindent 4 }}
}
{{ end -}}
{{- end }}

{{/* The user's Corefile. It gets the snapshot only where there is no doubt about the line to add it to. */}}
{{- define "portolan.ownCorefile" -}}
{{- $text := include "portolan.plainText" .Values.corefile -}}
{{- $names := list -}}
{{- range include "portolan.scan" (dict "root" . "text" $text "depth" 0) | fromJsonArray -}}
  {{- if and (eq (first .words) "kubernetes") (eq (int .depth) 1) | or (has (first .words) (list "snapshot" "manifests")) -}}
    {{- $names = append $names (first .words) -}}
  {{- end -}}
{{- end -}}
{{- $head := `(?m)^([ \t]*)(kubernetes(?:[ \t]+(?:[^\s{}"#]|\{\$\w+\})+)*)` -}}
{{- $opened := print $head `([ \t]+\{(?:[ \t]+#.*)?)[ \t]*$` -}}
{{- $bare := print $head `([ \t]+#.*)?[ \t]*$` -}}
{{- $option := "\n${1}    snapshot /var/lib/portolan/snapshot" -}}
{{- if and (.Values.snapshot).enabled (eq (join " " $names) "kubernetes") (eq (regexFindAll $head $text -1 | len) 1) -}}
  {{- $text = regexReplaceAll $opened $text (print "${1}${2}${3}" $option) -}}
  {{- regexReplaceAll $bare $text (print "${1}${2} {${3}" $option "\n${1}}") -}}
{{- else -}}
  {{- $text -}}
{{- end -}}
{{- end }}
