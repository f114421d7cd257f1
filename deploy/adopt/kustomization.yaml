# The further rights that `spec.service.adopt` needs for a Service in kube-system. Apply it beside the operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
