{{/* The parts of the server's Pod. Its trial is made of the same ones. */}}

{{- define "portolan.podLabels" -}}
{{- $labels := merge dict (.Values.podLabels | default dict) (.Values.customLabels | default dict) -}}
{{- range $key, $value := merge (include "portolan.selector" . | fromYaml) (include "portolan.joining" . | fromJson).labels -}}
  {{- $_ := set $labels $key $value -}}
{{- end -}}
{{- toYaml $labels -}}
{{- end }}

{{/* customLabels for Pods that serve no DNS, without those by which a DNS Service might select them. */}}
{{- define "portolan.bystanderLabels" -}}
{{- $labels := omit (.Values.customLabels | default dict) "k8s-app" -}}
{{- range keys (include "portolan.joining" . | fromJson).labels }}{{ $_ := unset $labels . }}{{ end -}}
{{- toYaml $labels -}}
{{- end }}

{{/* Takes defaults, and the user's map to lay over them. A null removes a field. */}}
{{- define "portolan.overlay" -}}
{{- $result := first . -}}
{{- range $key, $value := last . -}}
  {{- if kindIs "invalid" $value -}}
    {{- $_ := unset $result $key -}}
  {{- else if and (kindIs "map" $value) (hasKey $result $key) -}}
    {{- $_ := set $result $key (include "portolan.overlay" (list (get $result $key) $value) | fromYaml) -}}
  {{- else -}}
    {{- $_ := set $result $key $value -}}
  {{- end -}}
{{- end -}}
{{- toYaml $result -}}
{{- end }}

{{- define "portolan.podSecurityContext" -}}
{{- $defaults := dict "runAsNonRoot" true "runAsUser" 65532 "runAsGroup" 65532 "fsGroup" 65532 -}}
{{- $_ := set $defaults "seccompProfile" (dict "type" "RuntimeDefault") -}}
{{- include "portolan.overlay" (list $defaults .Values.podSecurityContext) -}}
{{- end }}

{{/* The same, able to open a low port. This sysctl is a safe one, and `restricted` allows it. */}}
{{- define "portolan.serverSecurityContext" -}}
{{- $context := include "portolan.podSecurityContext" . | fromYaml -}}
{{- $port := include "portolan.port" . -}}
{{- $sysctl := "net.ipv4.ip_unprivileged_port_start" -}}
{{- $sysctls := $context.sysctls | default list -}}
{{- if and (lt (atoi $port) 1024) (not (contains $sysctl (toJson $sysctls))) -}}
  {{- $_ := set $context "sysctls" (append $sysctls (dict "name" $sysctl "value" $port)) -}}
{{- end -}}
{{- toYaml $context -}}
{{- end }}

{{- define "portolan.containerSecurityContext" -}}
{{- $defaults := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) -}}
{{- include "portolan.overlay" (list $defaults .Values.securityContext) -}}
{{- end }}

{{/* What every Pod of the chart has. None can count on cluster DNS, and with it the server would forward to itself. */}}
{{- define "portolan.podBasics" -}}
dnsPolicy: Default
enableServiceLinks: false
{{- range $field, $value := pick .Values "priorityClassName" "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with $value }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* What every container that runs our image has. */}}
{{- define "portolan.containerBasics" -}}
image: {{ include "portolan.image" .Values.image | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  {{- include "portolan.containerSecurityContext" . | nindent 2 }}
{{- with .Values.extraEnv }}
env:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* As JSON. Blocks of port 53, of 5353 and of none all end up on the port that the Services send to. */}}
{{- define "portolan.serverArgs" -}}
{{- $port := include "portolan.port" . -}}
{{- $args := list "-conf" "/etc/coredns/Corefile" "-dns.remap" (printf "%s:%s" (without (list "53" "5353") $port | join ",") $port) -}}
{{- concat $args (.Values.extraArgs | default list) | toJson -}}
{{- end }}

{{/* Empty if there is to be no such probe. */}}
{{- define "portolan.readinessProbe" -}}
{{- $defaults := dict "httpGet" (dict "path" "/ready" "port" 8181) "periodSeconds" 3 "timeoutSeconds" 3 -}}
{{- include "portolan.probe" (list $defaults .Values.readinessProbe) -}}
{{- end }}

{{- define "portolan.livenessProbe" -}}
{{- $defaults := dict "httpGet" (dict "path" "/health" "port" 8080) "initialDelaySeconds" 60 "timeoutSeconds" 5 "failureThreshold" 5 -}}
{{- include "portolan.probe" (list $defaults .Values.livenessProbe) -}}
{{- end }}

{{- define "portolan.probe" -}}
{{- $probe := include "portolan.overlay" . | fromYaml -}}
{{- if dig "enabled" true $probe }}{{ omit $probe "enabled" | toYaml }}{{ end -}}
{{- end }}

{{/* The name of the snapshot's volume. Empty if there is none, or the user has mounted one in its place. */}}
{{- define "portolan.snapshotVolume" -}}
{{- $name := ternary "snapshot" "" (eq (toString (.Values.snapshot).enabled) "true") -}}
{{- range .Values.extraVolumes }}{{ if and $name (eq .name $name) }}{{ $name = "portolan-snapshot" }}{{ end }}{{ end -}}
{{- range .Values.extraVolumeMounts }}{{ if eq (clean .mountPath) "/var/lib/portolan" }}{{ $name = "" }}{{ end }}{{ end -}}
{{- $name -}}
{{- end }}

{{/* The whole ConfigMap is mounted, because a subPath would never be updated for `reload` to see. */}}
{{- define "portolan.volumeMounts" -}}
- {name: config, mountPath: /etc/coredns, readOnly: true}
{{- with include "portolan.snapshotVolume" . }}
- {name: {{ . }}, mountPath: /var/lib/portolan}
{{- end }}
{{- with .Values.extraVolumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Takes `root`, the name of the `configMap`, and the `snapshot`'s volume source. */}}
{{- define "portolan.volumes" -}}
- name: config
  configMap:
    name: {{ quote .configMap }}
{{- with include "portolan.snapshotVolume" .root }}
- name: {{ . }}
  {{- $.snapshot | default (dict "emptyDir" dict) | toYaml | nindent 2 }}
{{- end }}
{{- with .root.Values.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end }}
