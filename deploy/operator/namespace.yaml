# The DNS Pods need these two, so they stay when the operator is uninstalled.
apiVersion: v1
kind: Namespace
metadata:
  name: portolan-dns
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Some clusters, such as GKE's, admit the critical priority classes only where a quota covers them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: portolan-critical-pods
  namespace: portolan-dns
spec:
  hard:
    pods: 1M
  scopeSelector:
    matchExpressions:
      - { scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical] }
