{{- /* Roles are cluster-wide, and two namespaces may hold releases of one name. */ -}}
{{- $role := printf "%s:%s" .Release.Namespace (include "portolan.name" .) | quote -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "portolan.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels:
    {{- include "portolan.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [services, namespaces{{ if or .Values.rbac.watchPods (eq .Values.pods "verified") }}, pods{{ end }}]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  labels:
    {{- include "portolan.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ include "portolan.name" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
