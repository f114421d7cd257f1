{{- $account := include "portolan.accountName" . -}}
{{- if dig "create" true (.Values.serviceAccount | default dict) }}
{{ include "portolan.account" (dict "root" . "name" $account "annotations" (.Values.serviceAccount).annotations) }}
---
{{- end }}
{{- $role := dict "root" . "name" (include "portolan.roleName" .) "isClusterWide" true "account" $account }}
{{ include "portolan.grant" (set $role "rules" (include "portolan.serverRules" .)) }}
