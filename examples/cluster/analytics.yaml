apiVersion: v1
kind: Namespace
metadata: { name: analytics }
---
# From here the shop's Services need their namespace: web.shop, not web.
apiVersion: v1
kind: Pod
metadata: { name: report, namespace: analytics }
spec:
  containers:
    - { name: report, image: registry.example/analytics/report:1 }
status:
  phase: Running
  podIP: 10.244.3.40
---
# On the host's network the default dnsPolicy means the node's resolver, which knows no Services.
apiVersion: v1
kind: Pod
metadata: { name: node-agent, namespace: analytics }
spec:
  hostNetwork: true
  containers:
    - { name: agent, image: registry.example/analytics/agent:1 }
status:
  phase: Running
  podIP: 192.0.2.21
