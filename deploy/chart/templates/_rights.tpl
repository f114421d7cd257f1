{{- define "portolan.serverRules" -}}
{{- $isIsolating := include "portolan.hasClusterOption" (list . "isolate") -}}
- apiGroups: [""]
  resources: [services, namespaces{{ if or (.Values.rbac).watchPods (eq .Values.pods "verified") $isIsolating }}, pods{{ end }}]
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
{{- if or (.Values.rbac).watchServiceImports (include "portolan.hasClusterOption" (list . "multicluster")) }}
- apiGroups: [multicluster.x-k8s.io]
  resources: [serviceimports]
  verbs: [list, watch]
{{- end }}
{{- end }}

{{/* A role and its binding. Takes what portolan.metadata takes, the `rules` as YAML, and the `account`'s name. */}}
{{- define "portolan.grant" -}}
{{- $kind := .isClusterWide | empty | ternary "Role" "ClusterRole" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- include "portolan.metadata" . | nindent 2 }}
rules:
  {{- .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include "portolan.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote .name }}
subjects:
  - kind: ServiceAccount
    name: {{ quote .account }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{/* Takes what portolan.metadata takes. */}}
{{- define "portolan.account" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "portolan.metadata" . | nindent 2 }}
{{- end }}
