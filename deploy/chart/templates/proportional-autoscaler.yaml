{{- /* Kubernetes's cluster-proportional-autoscaler, which sets the replicas by the number of nodes and cores. */ -}}
{{- define "portolan.autoscalerNodeRules" -}}
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
{{- end }}

{{- define "portolan.autoscalerRules" -}}
- apiGroups: [apps]
  resources: [deployments/scale]
  resourceNames: [{{ quote . }}]
  verbs: [get, update]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ print . "-autoscaler" | quote }}]
  verbs: [get]
{{- end }}

{{- if (.Values.autoscaler).enabled }}
{{- $autoscaler := .Values.autoscaler }}
{{- $target := include "portolan.name" . }}
{{- $name := print $target "-autoscaler" }}
{{- $object := dict "root" . "name" $name }}
{{- $selector := dict "app.kubernetes.io/name" "portolan-autoscaler" "app.kubernetes.io/instance" .Release.Name }}
{{- $defaults := dict "coresPerReplica" 256 "nodesPerReplica" 16 "min" 2 "preventSinglePointFailure" true }}
{{- $linear := include "portolan.overlay" (list $defaults (omit $autoscaler "enabled" "image" "resources")) | fromYaml }}
{{- if and $linear.max (gt (int $linear.min) (int $linear.max)) }}
{{- fail (printf "autoscaler.min (%v) is above autoscaler.max (%v)" $linear.min $linear.max) }}
{{- else if not (or $linear.coresPerReplica $linear.nodesPerReplica) }}
{{- fail "autoscaler.coresPerReplica and autoscaler.nodesPerReplica cannot both be 0" }}
{{- end }}
{{ include "portolan.account" $object }}
---
{{- $role := dict "root" . "name" (print (include "portolan.roleName" .) ":autoscaler") "isClusterWide" true "account" $name }}
{{ include "portolan.grant" (set $role "rules" (include "portolan.autoscalerNodeRules" .)) }}
---
{{ include "portolan.grant" (dict "root" . "name" $name "account" $name "rules" (include "portolan.autoscalerRules" $target)) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "portolan.metadata" $object | nindent 2 }}
data:
  linear: {{ toJson $linear | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "portolan.metadata" $object | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge $selector (include "portolan.bystanderLabels" . | fromYaml) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ quote $name }}
      {{- include "portolan.podBasics" . | nindent 6 }}
      securityContext:
        {{- include "portolan.podSecurityContext" . | nindent 8 }}
      containers:
        - name: autoscaler
          {{- $image := dict "repository" "registry.k8s.io/cpa/cluster-proportional-autoscaler" "tag" "v1.9.0" }}
          {{- $image = include "portolan.overlay" (list $image $autoscaler.image) | fromYaml }}
          image: {{ include "portolan.image" $image | quote }}
          imagePullPolicy: {{ $image.pullPolicy | default "IfNotPresent" }}
          command:
            - /cluster-proportional-autoscaler
            - --namespace={{ .Release.Namespace }}
            - --configmap={{ $name }}
            - --target=Deployment/{{ $target }}
            - --logtostderr=true
          resources:
            {{- $autoscaler.resources | default (dict "requests" (dict "cpu" "20m" "memory" "20Mi")) | toYaml | nindent 12 }}
          securityContext:
            {{- include "portolan.containerSecurityContext" . | nindent 12 }}
{{- end }}
