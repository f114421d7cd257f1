# The schema refuses what it can at once. It sets no defaults: the operator applies those, and checks every rule again.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dnses.operator.portolan.dev
spec:
  group: operator.portolan.dev
  scope: Cluster
  names: { kind: DNS, listKind: DNSList, plural: dnses, singular: dns }
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Cluster-IP, type: string, jsonPath: .status.clusterIP }
        - { name: Available, type: string, jsonPath: '.status.conditions[?(@.type=="Available")].status' }
        - { name: Progressing, type: string, jsonPath: '.status.conditions[?(@.type=="Progressing")].status' }
        - { name: Degraded, type: string, jsonPath: '.status.conditions[?(@.type=="Degraded")].status' }
        - { name: Reason, type: string, jsonPath: .status.reason }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
        - { name: Image, type: string, priority: 1, jsonPath: .status.image }
        - { name: Message, type: string, priority: 1, jsonPath: .status.message }
      schema:
        openAPIV3Schema:
          description: The DNS service of the cluster. There is one, named default. An empty value means the default.
          type: object
          x-kubernetes-validations:
            - rule: self.metadata.name == 'default'
              message: the only DNS resource is named default
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              description: What cluster DNS should do.
              type: object
              properties:
                servers:
                  description: Zones that have upstreams of their own. The longest matching zone wins a query.
                  type: array
                  items:
                    type: object
                    required: [name, zones, forwardPlugin]
                    properties:
                      name:
                        description: Unique among the servers.
                        type: string
                        pattern: ^[A-Za-z0-9._-]{1,63}$
                      zones:
                        description: DNS names, or CIDRs that stand for their reverse zones. None may be listed twice.
                        type: array
                        minItems: 1
                        items:
                          type: string
                          maxLength: 254
                          pattern: ^([A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?|[0-9A-Fa-f:.]+/[0-9]{1,3})$
                      forwardPlugin:
                        description: Where and how queries for the zones are forwarded.
                        type: object
                        required: [upstreams]
                        properties:
                          upstreams:
                            description: Each is IP, IPv4:port or [IPv6]:port. The default port is 53, or 853 under TLS.
                            type: array
                            minItems: 1
                            maxItems: 15
                            items:
                              type: string
                              maxLength: 53
                              pattern: ^([0-9.]+(:[0-9]{1,5})?|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*|\[[0-9A-Fa-f:.]+\]:[0-9]{1,5})$
                          policy:
                            description: The order in which upstreams are tried. The default is Random.
                            type: string
                            enum: ["", Random, RoundRobin, Sequential]
                          protocolStrategy: &protocolStrategy
                            description: TCP always asks upstreams over TCP. The default is the client's protocol.
                            type: string
                            enum: ["", TCP]
                          transportConfig: &transportConfig
                            description: Whether queries to the upstreams are encrypted.
                            type: object
                            properties:
                              transport:
                                description: The default is Cleartext. TLS needs tls.serverName.
                                type: string
                                enum: ["", Cleartext, TLS]
                              tls:
                                description: Ignored unless the transport is TLS.
                                type: object
                                properties:
                                  serverName:
                                    description: The host name that the upstreams' certificates must carry.
                                    type: string
                                    maxLength: 253
                                    pattern: ^([A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?(\.[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?)*)?$
                                  caBundle:
                                    description: The authorities to trust. The default is the system's roots.
                                    type: object
                                    properties:
                                      name:
                                        description: A ConfigMap beside the DNS Pods, with PEM under ca-bundle.crt.
                                        type: string
                                        maxLength: 253
                                        pattern: ^([a-z0-9]([a-z0-9.-]*[a-z0-9])?)?$
                upstreamResolvers:
                  description: Where and how all other names outside the cluster are forwarded.
                  type: object
                  properties:
                    upstreams:
                      description: The default is one of type SystemResolvConf.
                      type: array
                      maxItems: 15
                      items:
                        type: object
                        properties:
                          type:
                            description: Network needs an address. SystemResolvConf, the default, is the node's resolv.conf.
                            type: string
                            enum: ["", SystemResolvConf, Network]
                          address:
                            description: An IP address.
                            type: string
                            maxLength: 45
                            pattern: ^[0-9A-Fa-f:.]*$
                          port:
                            description: The default is 53, or 853 under TLS. SystemResolvConf ignores it.
                            type: integer
                            minimum: 1
                            maximum: 65535
                    policy:
                      description: The order in which upstreams are tried. The default is Sequential.
                      type: string
                      enum: ["", Random, RoundRobin, Sequential]
                    protocolStrategy: *protocolStrategy
                    transportConfig: *transportConfig
                nodePlacement:
                  description: Which Nodes run a DNS Pod. While Pods are available, a placement that fits no Node is not applied.
                  type: object
                  properties:
                    nodeSelector:
                      description: Replaces the default, which is kubernetes.io/os=linux.
                      type: object
                      additionalProperties: &labelValue
                        type: string
                        pattern: ^([A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?)?$
                    tolerations:
                      description: Replaces the default, which tolerates the taints of the control plane.
                      type: array
                      items:
                        type: object
                        properties:
                          key: { type: string, maxLength: 317, pattern: "^[A-Za-z0-9._/-]*$" }
                          operator: { type: string, enum: ["", Equal, Exists] }
                          value: *labelValue
                          effect: { type: string, enum: ["", NoSchedule, PreferNoSchedule, NoExecute] }
                          tolerationSeconds: { type: integer, format: int64 }
                cache:
                  description: Upper limits on how long replies are cached, like 1m30s. Under 1s means the default.
                  type: object
                  properties:
                    positiveTTL:
                      description: For answers. The default is 900s.
                      type: string
                      pattern: &duration ^([+-]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+))?$
                    negativeTTL:
                      description: For denials. The default is 30s.
                      type: string
                      pattern: *duration
                service:
                  description: The Service that clients ask. By default the operator makes its own.
                  type: object
                  properties:
                    adopt:
                      description: A Service that exists, usually kube-system/kube-dns. The DNS Pods run beside it, and join the Pods behind it.
                      type: object
                      properties:
                        namespace: &objectName
                          type: string
                          pattern: ^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)?$
                        name: *objectName
                resources:
                  description: Of the DNS container. By default it requests 50m and 70Mi, and has no limits.
                  type: object
                  properties:
                    requests: &amounts
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        anyOf: [{ type: integer }, { type: string }]
                        pattern: ^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    limits: *amounts
                clusterDomain:
                  description: The kubelets' clusterDomain. The default is cluster.local.
                  type: string
                  maxLength: 254
                  pattern: ^([A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?)?$
                clusterTTL:
                  description: The TTL of the cluster's own records, from 0s to 1h. The default is 5s.
                  type: string
                  pattern: *duration
                podRecords:
                  description: Whether names like 10-0-0-1.default.pod are answered. The default is Insecure, which answers them all.
                  type: string
                  enum: ["", Insecure, Disabled]
                isolate:
                  description: Keeps tenants from discovering each other's Services. The DNS Pods then watch all Pods.
                  type: object
                  properties:
                    enabled:
                      description: The default is false. If true, podRecords cannot be Disabled, and only Pods that exist have names.
                      type: boolean
                    label:
                      description: A label of Namespaces. Those with the same value see each other. Without one, a Pod sees only its own.
                      type: string
                      maxLength: 317
                      pattern: ^(([a-z0-9]([a-z0-9.-]*[a-z0-9])?/)?[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?)?$
                    shared:
                      description: Namespaces that all see, and whose Pods see all. They replace the default, which is kube-system.
                      type: array
                      maxItems: 1000
                      items:
                        type: string
                        pattern: ^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$
                    trusted:
                      description: Addresses or CIDRs of clients that see all, such as the Nodes.
                      type: array
                      maxItems: 1000
                      items:
                        type: string
                        maxLength: 49
                        pattern: ^[0-9A-Fa-f:.]+(/[0-9]{1,3})?$
                hosts:
                  description: Static names. Each also gets a reverse record.
                  type: array
                  maxItems: 10000
                  items:
                    type: object
                    required: [ip, hostnames]
                    properties:
                      ip: { type: string, maxLength: 45, pattern: "^[0-9A-Fa-f:.]+$" }
                      hostnames:
                        type: array
                        minItems: 1
                        items: &domainName
                          type: string
                          maxLength: 254
                          pattern: ^[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?$
                rewrites:
                  description: Names that stand for others. If both begin with "*.", every name below one stands for the same below the other.
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    required: [from, to]
                    properties:
                      from: &namePattern
                        type: string
                        maxLength: 256
                        pattern: ^(\*\.)?[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?$
                      to: *namePattern
                extraDirectives:
                  description: Corefile text for the default block. It cannot close a block that it did not open.
                  type: string
                extraServerBlocks:
                  description: Corefile text after the default block. Its blocks are served whether they name port 53, 5353 or none.
                  type: string
                snapshot:
                  description: Whether each Pod saves the cluster's records, to answer after a restart without the API server. The default is true.
                  type: boolean
                rollout:
                  description: What a changed Corefile must show before the DNS Pods get it.
                  type: object
                  properties:
                    canary:
                      description: Whether a Pod that no Service selects tries it first. By default it does if the spec has probes or Corefile text.
                      type: boolean
                    probes:
                      description: Names that must have an address when the canary asks.
                      type: array
                      maxItems: 50
                      items: *domainName
                logLevel:
                  description: Which queries the DNS Pods log. Normal, the default, logs errors; Debug adds denials; Trace logs all.
                  type: string
                  enum: ["", Normal, Debug, Trace]
                operatorLogLevel:
                  description: How much the operator logs. The default is Normal.
                  type: string
                  enum: ["", Normal, Debug, Trace]
                managementState:
                  description: Unmanaged stops all writes to the managed objects. Every other value means Managed.
                  type: string
                  enum: ["", Managed, Unmanaged, Force, Removed]
            status:
              description: What the operator last observed.
              type: object
              properties:
                clusterIP:
                  description: The address of the DNS Service, for the kubelets' clusterDNS. Empty while there is none.
                  type: string
                clusterDomain:
                  description: For the kubelets' clusterDomain.
                  type: string
                image:
                  description: The image of the DNS Pods. It changes when a rollout has ended.
                  type: string
                observedGeneration:
                  description: The latest generation whose objects are written, or which was refused or Unmanaged.
                  type: integer
                  format: int64
                reason:
                  description: That of the condition which most needs attention.
                  type: string
                message:
                  description: That of the same condition.
                  type: string
                conditions:
                  description: Available, Progressing, Degraded and Upgradeable, and Adopted while a Service is.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: { type: string }
                      status: { type: string, enum: ["True", "False", Unknown] }
                      reason: { type: string }
                      message: { type: string }
                      observedGeneration: { type: integer, format: int64 }
                      lastTransitionTime: { type: string, format: date-time }
