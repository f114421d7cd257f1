// The kinds that the operator reads and writes, with the fields that it looks at.
import type { Condition } from "../controller/conditions.ts";
import type { KubeObject, Resource } from "../kube/resources.ts";

const resource = (apiVersion: string, kind: string, plural: string): Resource => ({ apiVersion, kind, plural });

export const DNSES = resource("operator.portolan.dev/v1", "DNS", "dnses");
export const SERVICE_ACCOUNTS = resource("v1", "ServiceAccount", "serviceaccounts");
export const CLUSTER_ROLES = resource("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles");
export const CLUSTER_ROLE_BINDINGS = resource(CLUSTER_ROLES.apiVersion, "ClusterRoleBinding", "clusterrolebindings");
export const SERVICE_CIDRS = resource("networking.k8s.io/v1", "ServiceCIDR", "servicecidrs");
export const IP_ADDRESSES = resource("networking.k8s.io/v1", "IPAddress", "ipaddresses");

export interface DnsStatus {
  readonly clusterIP?: string;
  readonly clusterDomain?: string;
  readonly image?: string;
  readonly observedGeneration?: number;
  readonly conditions?: readonly Condition[];
  /** Those of the condition that most needs attention, for `kubectl get`. */
  readonly reason?: string;
  readonly message?: string;
}

export interface Dns extends KubeObject {
  /** Untrusted, because the installed CRD may be older than the operator. */
  readonly spec?: Readonly<Record<string, unknown>>;
  readonly status?: DnsStatus;
}

export type Files = Readonly<Record<string, string>>;

export interface PolicyRule {
  readonly apiGroups?: readonly string[];
  readonly resources?: readonly string[];
  readonly verbs: readonly string[];
}

export interface ClusterRole extends KubeObject {
  readonly rules?: readonly PolicyRule[] | null;
}

export interface ConfigMap extends KubeObject {
  readonly data?: Files;
}

export interface Toleration {
  readonly key?: string;
  readonly operator?: string;
  readonly value?: string;
  readonly effect?: string;
  readonly tolerationSeconds?: number;
}

export interface Placement {
  readonly nodeSelector?: Readonly<Record<string, string>>;
  readonly tolerations?: readonly Toleration[];
}

export interface ContainerResources {
  readonly requests?: Readonly<Record<string, string>>;
  readonly limits?: Readonly<Record<string, string>>;
}

export interface ServiceReference {
  readonly namespace: string;
  readonly name: string;
}

export interface DaemonSet extends KubeObject {
  readonly spec: {
    readonly template: {
      readonly spec: Placement & {
        readonly containers: readonly { readonly image?: string; readonly resources?: ContainerResources }[];
        readonly volumes?: readonly { readonly name: string }[];
      };
    };
  };
  readonly status?: {
    readonly observedGeneration?: number;
    readonly desiredNumberScheduled?: number;
    readonly updatedNumberScheduled?: number;
    readonly numberAvailable?: number;
  };
}

export interface ServicePort {
  readonly port: number;
  readonly protocol?: string;
  readonly targetPort?: number | string;
}

export interface Service extends KubeObject {
  readonly spec: {
    readonly clusterIP?: string;
    readonly clusterIPs?: readonly string[];
    readonly selector?: Readonly<Record<string, string>>;
    readonly ports?: readonly ServicePort[];
  };
}

interface Explained {
  readonly reason?: string;
  readonly message?: string;
}

export interface Pod extends KubeObject {
  readonly status?: Explained & {
    readonly phase?: string;
    readonly podIP?: string;
    readonly conditions?: readonly (Explained & { readonly type: string; readonly status: string })[];
    readonly containerStatuses?: readonly {
      readonly state?: { readonly waiting?: Explained; readonly terminated?: Explained };
    }[];
  };
}

/** What is wrong or unfinished, as a condition tells it. */
export interface Trouble {
  readonly reason: string;
  readonly message: string;
}

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

export interface Node extends KubeObject {
  readonly spec?: { readonly unschedulable?: boolean; readonly taints?: readonly Taint[] };
  readonly status?: { readonly conditions?: readonly { readonly type: string; readonly status: string }[] };
}

export interface ServiceCidr extends KubeObject {
  readonly spec: { readonly cidrs: readonly string[] };
}

export interface IpAddress extends KubeObject {
  readonly spec: { readonly parentRef: { readonly namespace?: string; readonly name: string } };
}
