apiVersion: v1
kind: Namespace
metadata:
  name: portolan-dns
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The operator's Role needs the Namespace to be installed with it. Without this policy, `kubectl delete -k` would
# delete the Namespace too, and with it the DNS of the whole cluster.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: portolan-keep-namespace
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        resourceNames: [portolan-dns]
        operations: [DELETE]
  validations:
    - expression: "false"
      reason: Forbidden
      message: this Namespace runs cluster DNS, so it can be deleted only after the operator is uninstalled
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: portolan-keep-namespace
spec:
  policyName: portolan-keep-namespace
  validationActions: [Deny]
