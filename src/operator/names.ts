export const OPERATOR = "portolan-operator";
export const DEFAULT_NAMESPACE = "portolan-dns";
export const MANAGED_LABELS = { "app.kubernetes.io/managed-by": OPERATOR } as const;

/** The only `DNS` resource. */
export const DNS_NAME = "default";
/** The ConfigMap, the DaemonSet and the Service. */
export const WORKLOAD_NAME = "dns-default";
export const ACCOUNT_NAME = "dns";
/** The ClusterRole and its binding. */
export const ROLE_NAME = "portolan-dns";
/** The ServiceAccount, the ConfigMap and the DaemonSet beside an adopted Service, where `dns` could be anyone's. */
export const ADOPTED_NAME = "portolan-dns";
/** With a key of our own, since an adopted Service may select by any common one. */
export const ADOPTED_POD_LABELS = { "operator.portolan.dev/daemonset": ADOPTED_NAME };
/** The Pod that tries a Corefile, and its ConfigMap. */
export const CANARY_NAME = "dns-canary";

export const DEFAULT_CLUSTER_DOMAIN = "cluster.local";
export const IDENTITY_ZONE = "hostname.bind";
export const CONFIG_FOLDER = "/etc/coredns";
export const SNAPSHOT_FOLDER = "/var/lib/portolan";
export const DNS_PORT = 5353;
/** What clients ask, and what NetworkPolicies allow. */
export const SERVICE_PORT = 53;
export const METRICS_PORT = 9153;
export const HEALTH_PORT = 8080;
export const READY_PORT = 8181;
