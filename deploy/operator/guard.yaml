# The operator's Role needs the Namespace to be installed with it. So whatever deletes all that was installed, as
# `kubectl delete -k` and a GitOps prune do, would delete the DNS of the whole cluster. This refuses that, and its
# finalizers keep it in force for a second try. docs/operator.md says how to lift it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: portolan-keep-namespace
  finalizers: [operator.portolan.dev/keep-dns]
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        resourceNames: [portolan-dns]
        operations: [DELETE]
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [resourcequotas]
        resourceNames: [portolan-critical-pods]
        operations: [DELETE]
  validations:
    - expression: "false"
      reason: Forbidden
      message: the Namespace portolan-dns runs cluster DNS; see "Uninstall" in the manual of Portolan's operator
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: portolan-keep-namespace
  finalizers: [operator.portolan.dev/keep-dns]
spec:
  policyName: portolan-keep-namespace
  validationActions: [Deny]
