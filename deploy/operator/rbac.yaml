# Server-side apply names its object even when it creates it, so `create` can be limited to names as well.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: portolan-operator
  namespace: portolan-dns
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portolan-operator
rules:
  - apiGroups: [operator.portolan.dev]
    resources: [dnses]
    verbs: [get, list, watch, create]
  - apiGroups: [operator.portolan.dev]
    resources: [dnses/status]
    verbs: [patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    resourceNames: [portolan-dns]
    verbs: [get, list, watch, create, patch, update]
  # The rights of the DNS Pods: only who holds a right may grant it.
  - apiGroups: [""]
    resources: [services, namespaces]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # Those that it grants only for `isolate` and `multicluster`.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [multicluster.x-k8s.io]
    resources: [serviceimports]
    verbs: [list, watch]
  # To see whether a placement fits any Node.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # To find the Service's address, and who holds it.
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs, ipaddresses]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: portolan-operator
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: portolan-operator }
subjects:
  - { kind: ServiceAccount, name: portolan-operator, namespace: portolan-dns }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: portolan-operator
  namespace: portolan-dns
rules:
  # CA bundles may have any name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps, services]
    resourceNames: [dns-default]
    verbs: [get, create, patch, update]
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [dns-default]
    verbs: [get, list, watch, create, patch, update]
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [dns]
    verbs: [get, list, watch, create, patch, update]
  # To ask the DNS Pods what they have loaded, and to read the canary's verdict.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods, configmaps]
    resourceNames: [dns-canary]
    verbs: [get, create, patch, update, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [portolan-operator]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: portolan-operator
  namespace: portolan-dns
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: portolan-operator }
subjects:
  - { kind: ServiceAccount, name: portolan-operator, namespace: portolan-dns }
---
# The Events of a cluster-scoped object lie in the namespace "default".
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: portolan-operator
  namespace: default
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: portolan-operator
  namespace: default
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: portolan-operator }
subjects:
  - { kind: ServiceAccount, name: portolan-operator, namespace: portolan-dns }
