# The defaults of the first release, which `helm upgrade --reuse-values` gives a newer chart in place of its own.
image:
  repository: ""
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

fullnameOverride: ""

clusterDomain: cluster.local
pods: insecure
upstreams: [/etc/resolv.conf]
cacheSeconds: 30
extraDirectives: ""
extraServerBlocks: ""
corefile: ""
extraFiles: {}

snapshot:
  enabled: false
  volume: {}

service:
  clusterIP: ""
  ipFamilyPolicy: ""
  trafficDistribution: ""
  labels: {}
  annotations: {}

rbac:
  watchPods: false

replicaCount: 2
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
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
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
