// The DNS that kubeadm gives a cluster, and the steps by which docs/migrating.md retires it and brings it back.
import { expect } from "vitest";
import { getJson, kubectl, rolledOut, run } from "./cluster.ts";
import { dnsAnswers, eventually } from "./lookups.ts";

const inSystem = (...args) => kubectl("-n", "kube-system", ...args);
/** Pods that take over from CoreDNS have its label too. */
const COREDNS_PODS = "k8s-app=kube-dns,app.kubernetes.io/name!=portolan";

function stockManifests() {
  return run("kubeadm", ["init", "phase", "addon", "coredns", "--print-manifest", "--config", "e2e/kubeadm.yaml"]);
}

/** Resolves once it answers. With an `image`, that runs in place of CoreDNS, and all else is as kubeadm has it. */
export async function installKubeDns({ image = undefined } = {}) {
  const stock = await stockManifests();
  // CoreDNS before 1.9.4 lacks this option of `cache`.
  const manifests = image ? stock : stock.replace(/^ *disable (success|denial) .*\n/gm, "");
  const chosen = image ?? process.env.PORTOLAN_E2E_COREDNS_IMAGE;
  const withImage = manifests.replace(/(?<=image: )\S+coredns:\S+/, (kubeadms) => chosen || kubeadms);
  await run("kubectl", ["apply", "-f", "-"], withImage);
  await rolledOut("kube-system", "deployment/coredns");
  await dnsAnswers();
}

export async function removeKubeDns() {
  await run("kubectl", ["delete", "--ignore-not-found", "--cascade=foreground", "-f", "-"], await stockManifests());
}

/** Resolves once CoreDNS's Pods are gone. */
export async function retireCoreDns() {
  await inSystem("scale", "deployment/coredns", "--replicas=0");
  // Without the label they leave the Service, and kube-proxy forgets their UDP flows while they still answer.
  await inSystem("label", "pods", "-l", COREDNS_PODS, "k8s-app-", "retired=coredns");
  await inSystem("delete", "pods", "-l", "retired=coredns");
}

/** Resolves once CoreDNS's Pods are ready behind the Service. */
export async function restoreCoreDns() {
  await inSystem("scale", "deployment/coredns", "--replicas=2");
  await rolledOut("kube-system", "deployment/coredns");
  await eventually(async () => expect((await kubeDnsPods()).filter((pod) => /^coredns-/.test(pod))).toHaveLength(2));
}

/** The names of the ready Pods behind the Service. */
export async function kubeDnsPods() {
  const { items } = await getJson("endpointslices", "-n", "kube-system", "-l", "kubernetes.io/service-name=kube-dns");
  const endpoints = items.flatMap((slice) => slice.endpoints ?? []);
  return endpoints.filter(({ conditions }) => conditions.ready).map(({ targetRef }) => targetRef.name);
}
