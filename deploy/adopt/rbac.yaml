# Neither the Service nor the old Deployment can be written with these. But whoever can write a DaemonSet in
# kube-system can run a Pod under any account there, which is why they are not granted by default.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: portolan-operator-adopt
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [configmaps, serviceaccounts]
    resourceNames: [portolan-dns]
    verbs: [get, list, watch, create, patch, update, delete]
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [portolan-dns]
    verbs: [get, list, watch, create, patch, update, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: portolan-operator-adopt
  namespace: kube-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: portolan-operator-adopt }
subjects:
  - { kind: ServiceAccount, name: portolan-operator, namespace: portolan-dns }
---
# The Pods in the operator's own namespace go once they have no Service.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: portolan-operator-retire
  namespace: portolan-dns
rules:
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [dns-default]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: portolan-operator-retire
  namespace: portolan-dns
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: portolan-operator-retire }
subjects:
  - { kind: ServiceAccount, name: portolan-operator, namespace: portolan-dns }
