# What every cluster has. The files of this folder describe a cluster as `kubectl get -o yaml` would, with the
# addresses and EndpointSlices that Kubernetes fills in. They are for reading, not for `kubectl apply`.
apiVersion: v1
kind: Service
metadata: { name: kubernetes, namespace: default }
spec:
  clusterIP: 10.96.0.1
  ports:
    - { name: https, port: 443, targetPort: 6443 }
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: kubernetes
  namespace: default
  labels: { kubernetes.io/service-name: kubernetes }
addressType: IPv4
ports:
  - { name: https, port: 6443 }
endpoints:
  - addresses: [192.0.2.10]
---
apiVersion: v1
kind: Service
metadata:
  name: kube-dns
  namespace: kube-system
  labels: { k8s-app: kube-dns }
spec:
  clusterIP: 10.96.0.10
  selector: { k8s-app: kube-dns }
  ports:
    - { name: dns, port: 53, protocol: UDP }
    - { name: dns-tcp, port: 53 }
    - { name: metrics, port: 9153 }
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: kube-dns-1
  namespace: kube-system
  labels: { kubernetes.io/service-name: kube-dns }
addressType: IPv4
ports:
  - { name: dns, port: 53, protocol: UDP }
  - { name: dns-tcp, port: 53 }
  - { name: metrics, port: 9153 }
endpoints:
  - addresses: [10.244.0.2]
  - addresses: [10.244.0.3]
