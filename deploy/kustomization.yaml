# The CRD and the operator. docs/operator.md shows how to name your image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crd.yaml
  - operator
