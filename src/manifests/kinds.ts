// The kinds that every API server has.
import { closest } from "../text/suggest.ts";

export const KINDS_RELEASE = "1.34";

const GROUPS: Readonly<Record<string, string>> = {
  "": `Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume
    PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount`,
  apps: "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
  autoscaling: "HorizontalPodAutoscaler Scale",
  batch: "CronJob Job",
  policy: "Eviction PodDisruptionBudget",
  "admissionregistration.k8s.io": `MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration
    ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration`,
  "apiextensions.k8s.io": "CustomResourceDefinition",
  "apiregistration.k8s.io": "APIService",
  "certificates.k8s.io": "CertificateSigningRequest ClusterTrustBundle PodCertificateRequest",
  "coordination.k8s.io": "Lease LeaseCandidate",
  "discovery.k8s.io": "EndpointSlice",
  "events.k8s.io": "Event",
  "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
  "networking.k8s.io": "Ingress IngressClass IPAddress NetworkPolicy ServiceCIDR",
  "node.k8s.io": "RuntimeClass",
  "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding Role RoleBinding",
  "resource.k8s.io": "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice",
  "scheduling.k8s.io": "PriorityClass",
  "storage.k8s.io": "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment VolumeAttributesClass",
};

const KINDS = new Map(Object.entries(GROUPS).map(([group, kinds]) => [group, kinds.split(/\s+/)]));
const ALL_KINDS = [...KINDS.values()].flat();
/** These have alpha or beta versions too, which a cluster may turn on. */
const YOUNG_KINDS = `ClusterTrustBundle DeviceClass IPAddress LeaseCandidate MutatingAdmissionPolicy
  MutatingAdmissionPolicyBinding PodCertificateRequest ResourceClaim ResourceClaimTemplate ResourceSlice ServiceCIDR
  VolumeAttributesClass`.split(/\s+/);

/** Undefined for a group that is not built in. */
export function kindsOf(group: string): readonly string[] | undefined {
  return KINDS.get(group);
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

export function versionOf(apiVersion: string): string {
  return apiVersion.slice(apiVersion.indexOf("/") + 1);
}

/** For a built-in kind in its own group. */
export function isServed(kind: string, apiVersion: string): boolean {
  return versionOf(apiVersion) === "v1" || apiVersion === "autoscaling/v2" || YOUNG_KINDS.includes(kind);
}

/** What to write for a built-in kind. Each has a `v1`, or is to get one. */
export function apiVersionOf(kind: string): string | undefined {
  const [group] = [...KINDS].find(([, kinds]) => kinds.includes(kind)) ?? [];
  return group === undefined ? undefined : group ? `${group}/v1` : "v1";
}

/** The built-in kind that this one is, but for a slip, its case or full-width letters. */
export function meantKind(kind: string, among: readonly string[] = ALL_KINDS): string | undefined {
  return closest(kind.normalize("NFKC").trim(), among);
}
