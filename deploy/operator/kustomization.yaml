# The operator without its CRD.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - guard.yaml
  - rbac.yaml
  - deployment.yaml
configurations:
  - image-fields.yaml
