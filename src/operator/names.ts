export const OPERATOR = "portolan-operator";
export const MANAGED_LABELS = { "app.kubernetes.io/managed-by": OPERATOR } as const;

/** The only `DNS` resource. */
export const DNS_NAME = "default";
/** The ConfigMap, the DaemonSet and the Service. */
export const WORKLOAD_NAME = "dns-default";
export const ACCOUNT_NAME = "dns";
/** The ClusterRole and its binding. */
export const ROLE_NAME = "portolan-dns";

export const CLUSTER_DOMAIN = "cluster.local";
export const IDENTITY_ZONE = "hostname.bind";
export const CONFIG_FOLDER = "/etc/coredns";
export const DNS_PORT = 5353;
export const METRICS_PORT = 9153;
