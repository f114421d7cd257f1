# No image is published: build one from the Dockerfile, push it, and name it here.
image:
  repository: ""
  # Give a tag, a digest, or both.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The name of the objects. By default it is made from the release's.
fullnameOverride: ""

clusterDomain: cluster.local
# disabled, insecure or verified, as in the kubernetes plugin.
pods: insecure
# Where other names go. /etc/resolv.conf is the node's.
upstreams: [/etc/resolv.conf]
cacheSeconds: 30
# Corefile text: lines for the main block, and blocks after it. Blocks listen on port 5353.
extraDirectives: ""
extraServerBlocks: ""
# A whole Corefile, in place of the one made from the values above. It needs `health` and `ready`.
corefile: ""
# File names and their text. They appear beside the Corefile, in /etc/coredns.
extraFiles: {}

# Saves the cluster's records, so that a server that restarts while the API server is down still answers.
snapshot:
  enabled: false
  # A volume source. The default, an emptyDir, lasts as long as the Pod.
  volume: {}

service:
  # The address that kubelets give to Pods. By default the API server picks one.
  clusterIP: ""
  ipFamilyPolicy: ""
  trafficDistribution: ""
  labels: {}
  annotations: {}

rbac:
  # Implied by `pods: verified`. Set it if a Corefile of your own has `pods verified`.
  watchPods: false

replicaCount: 2
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  # Of the CPU request.
  targetCPUUtilizationPercentage: 70
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

resources:
  requests: { cpu: 100m, memory: 70Mi }
  limits: { memory: 170Mi }
priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - { key: CriticalAddonsOnly, operator: Exists }
  - { key: node-role.kubernetes.io/control-plane, effect: NoSchedule }
affinity: {}
# By default, replicas spread over nodes and zones where they can.
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
