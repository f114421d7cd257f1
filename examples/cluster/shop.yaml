apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
# An ordinary Service: web.shop.svc.cluster.local is its cluster IP.
apiVersion: v1
kind: Service
metadata: { name: web, namespace: shop }
spec:
  clusterIP: 10.96.12.34
  selector: { app: web }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: web-1
  namespace: shop
  labels: { kubernetes.io/service-name: web }
addressType: IPv4
ports:
  - { name: http, port: 8080 }
endpoints:
  - addresses: [10.244.1.10]
  - addresses: [10.244.2.10]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: web, namespace: shop }
spec:
  replicas: 2
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: web
          image: registry.example/shop/web:1
          env:
            - { name: DATABASE_HOST, value: db-0.db }
---
# A headless Service: its name gives the addresses of its Pods, and each Pod has a name, such as db-0.db.
apiVersion: v1
kind: Service
metadata: { name: db, namespace: shop }
spec:
  clusterIP: None
  selector: { app: db }
  ports:
    - { name: postgres, port: 5432 }
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: db-1
  namespace: shop
  labels: { kubernetes.io/service-name: db }
addressType: IPv4
ports:
  - { name: postgres, port: 5432 }
endpoints:
  - { hostname: db-0, addresses: [10.244.1.20], conditions: { ready: true } }
  - { hostname: db-1, addresses: [10.244.2.20], conditions: { ready: true } }
  - { hostname: db-2, addresses: [10.244.3.20], conditions: { ready: false } }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: db, namespace: shop }
spec:
  replicas: 3
  serviceName: db
  selector:
    matchLabels: { app: db }
  template:
    metadata:
      labels: { app: db }
    spec:
      containers:
        - { name: db, image: registry.example/shop/db:1 }
---
# An alias for a name outside the cluster.
apiVersion: v1
kind: Service
metadata: { name: payments, namespace: shop }
spec:
  type: ExternalName
  externalName: payments.example.com
---
# Its only Pod is not ready. The name resolves, and connections fail.
apiVersion: v1
kind: Service
metadata: { name: checkout, namespace: shop }
spec:
  clusterIP: 10.96.12.35
  selector: { app: checkout }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: checkout-1
  namespace: shop
  labels: { kubernetes.io/service-name: checkout }
addressType: IPv4
ports:
  - { name: http, port: 8080 }
endpoints:
  - { addresses: [10.244.1.30], conditions: { ready: false } }
