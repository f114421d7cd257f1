# docs/install.md describes every value. Where one is empty here, its default is in the templates, because
# `helm upgrade --reuse-values` does not read this file.

# docs/image.md says how to build the image. A packaged release of the chart names its own.
image:
  repository: ""
  # Give a tag, a digest, or both.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The name of the objects. By default it is made from the release's.
fullnameOverride: ""

# A Service in the release's namespace, usually kube-dns, behind which the Pods serve too.
replaces: ""

clusterDomain: cluster.local
# disabled, insecure or verified, as in the kubernetes plugin.
pods: insecure
# Keeps tenants from discovering each other's Services. With it, `pods` is verified. Read docs/install.md first.
isolate:
  enabled: false
  # A label of Namespaces. Those with the same value see each other. Without one, a Pod sees only its own.
  label: ""
  # Namespaces that all see, and whose Pods see all. They replace the default, kube-system.
  shared: []
  # Addresses or CIDRs of clients that see all, such as the Nodes.
  trusted: []
# Where other names go. /etc/resolv.conf is the node's.
upstreams: [/etc/resolv.conf]
# Options of the forward plugin for them, such as {policy: sequential, maxConcurrent: 1000}.
forward: {}
# Zones with upstreams of their own: {corp.example: [10.0.0.53]}, or {corp.example: {upstreams: [...], policy: ...}}.
stubDomains: {}
# Static names: [{ip: 192.0.2.10, hostnames: [registry.corp.example]}].
hosts: []
cacheSeconds: 30
# Options of the cache plugin, such as {prefetch: 10, serveStale: 1h}.
cache: {}
# How long a Pod answers after it is told to end. The default, 20, outlasts three failed readiness probes, after which
# kube-proxy forgets the UDP flows to the Pod.
lameduckSeconds: null
# Corefile text: lines for the main block, and further blocks. Their keys may have port 53, port 5353 or none.
extraDirectives: ""
extraServerBlocks: ""
# A whole Corefile, in place of the main block made from the values above. It needs `health` and `ready`.
corefile: ""
# File names and their text. They appear beside the Corefile, in /etc/coredns.
extraFiles: {}

# Saves the cluster's records, so that a server that restarts while the API server is down still answers.
snapshot:
  enabled: true
  # A volume source. The default, an emptyDir, lasts as long as the Pod.
  volume: {}

# Before an install or an upgrade, a Job runs the server on the new Corefile. If that fails, nothing is changed.
trial:
  # Turn it off where no Pod can run yet, as before the network plugin is installed.
  enabled: true
  # Names that must have an address.
  probes: []
  # How long the server may take to become ready. The default is 60.
  timeoutSeconds: null
  # For the Pods of the chart's Jobs, which do not get podLabels.
  podLabels: {}

serviceType: ClusterIP
# Also takes externalIPs, externalTrafficPolicy, internalTrafficPolicy, ipFamilies, loadBalancerClass, loadBalancerIP
# and loadBalancerSourceRanges.
service:
  # The address that kubelets give to Pods. By default the API server picks one.
  clusterIP: ""
  clusterIPs: []
  ipFamilyPolicy: ""
  trafficDistribution: ""
  labels: {}
  annotations: {}

serviceAccount:
  create: true
  name: ""
  annotations: {}
rbac:
  # Implied by `pods: verified` and by `isolate`. Set it if a Corefile of your own has `pods verified`.
  watchPods: false
  # Implied by `multicluster` in your Corefile text. Set it if that line is in a file from extraVolumes.
  watchServiceImports: false

replicaCount: 2
# Scales with the load.
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  # Of the CPU request.
  targetCPUUtilizationPercentage: 70
# Scales with the cluster's size, by Kubernetes's cluster-proportional-autoscaler. Also takes coresPerReplica (256),
# nodesPerReplica (16), min (2), max, preventSinglePointFailure (true), includeUnschedulableNodes, image and resources.
autoscaler:
  enabled: false
# Laid over {maxUnavailable: 0, maxSurge: 25%}.
rollingUpdate: {}
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

serviceMonitor:
  enabled: false
  interval: 30s
  namespace: ""
  labels: {}
  relabelings: []
  metricRelabelings: []
prometheusRule:
  enabled: false
  namespace: ""
  labels: {}
dashboard:
  enabled: false
  namespace: ""
  # By default, grafana_dashboard: "1".
  labels: {}
  annotations: {}

# With one thread and no autoscaling, "auto" requests 100m and 70Mi, and sets a limit of 170Mi.
resources:
  requests: { cpu: auto, memory: auto }
  limits: { memory: auto }
# By default 30, or the lameduck time and 10 more if that is longer.
terminationGracePeriodSeconds: null
# These four are laid over the defaults. In a context, null removes a field. A probe takes `enabled` and its times.
podSecurityContext: {}
securityContext: {}
livenessProbe: {}
readinessProbe: {}
priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - { key: CriticalAddonsOnly, operator: Exists }
  - { key: node-role.kubernetes.io/control-plane, effect: NoSchedule }
affinity: {}
# By default, replicas spread over nodes and zones where they can.
topologySpreadConstraints: []
# For every object, and the Pods.
customLabels: {}
customAnnotations: {}
podLabels: {}
podAnnotations: {}
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
initContainers: []
extraContainers: []
