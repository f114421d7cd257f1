// What the user has said about which Pod is meant, and about its node.
import type { Ip } from "../dns/ip.ts";
import { InputError } from "../text/input-error.ts";
import { DEFAULT_CLUSTER_DOMAIN, type Kubelet } from "./kubelet.ts";
import { readNodeFile } from "./node-file.ts";
import { baseOf, type Pod } from "./pod.ts";
import { entries } from "./settings.ts";

export interface SourceOptions {
  readonly filename?: readonly string[];
  readonly pod?: string;
  readonly namespace?: string;
  readonly kubeconfig?: string;
  readonly context?: string;
}

export interface KubeletOptions {
  readonly clusterDns?: readonly string[];
  readonly clusterDomain?: string;
  readonly nodeResolvConf?: string;
  readonly nodeIp?: Ip;
}

/** Options come first, then what was found out, then the defaults. */
export function kubeletOf(options: KubeletOptions, found: Partial<Kubelet>): Kubelet {
  const { clusterDns, clusterDomain, nodeResolvConf, nodeIp } = options;
  return {
    clusterDns: clusterDns ? entries(clusterDns, "--cluster-dns") : (found.clusterDns ?? []),
    clusterDomain: clusterDomain ?? found.clusterDomain ?? DEFAULT_CLUSTER_DOMAIN,
    nodeFile: nodeResolvConf === undefined ? (found.nodeFile ?? "unknown") : readNodeFile(nodeResolvConf),
    nodeIp: nodeIp ?? found.nodeIp,
  };
}

/** A real kubelet almost surely knows the cluster DNS address. If we cannot find it, our result would be wrong. */
export function requireClusterDns({ filename }: SourceOptions, pod: Pod, { clusterDns }: Kubelet): void {
  if (filename || clusterDns.length > 0 || baseOf(pod) !== "cluster") return;
  throw new InputError(
    "cannot find the cluster DNS address, at the Pod's kubelet or in a DNS Service such as kube-dns; give it with --cluster-dns",
  );
}
