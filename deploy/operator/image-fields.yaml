# Lets an `images` entry reach the image of the DNS Pods as well as the operator's own.
images:
  - kind: Deployment
    path: spec/template/metadata/annotations/operator.portolan.dev\/dns-image
