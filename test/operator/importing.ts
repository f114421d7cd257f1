// CoreDNS installations for the tests of `portolan operator import`.
import { parse, stringify } from "yaml";
import { parseManifests } from "../../src/manifests/read.ts";
import { importSpec } from "../../src/operator/import/index.ts";
import { printResource } from "../../src/operator/import/print.ts";

const LABELS = { "k8s-app": "kube-dns" };

export function kubernetes(...options) {
  const lines = ["pods insecure", "fallthrough in-addr.arpa ip6.arpa", ...options];
  return `kubernetes cluster.local in-addr.arpa ip6.arpa {\n${lines.join("\n")}\n}`;
}

/** A root block that loses nothing, with `more` from its second line. Give "" to leave a part out. */
export function rootBlock({
  key = ".:53",
  more = "",
  cluster = kubernetes(),
  forward = "forward . /etc/resolv.conf",
  cache = "cache 30",
} = {}) {
  return `${key} {\n${[more, cluster, forward, cache].filter(Boolean).join("\n")}\n}\n`;
}

export function configMap(data, name = "coredns") {
  const files = typeof data === "string" ? { Corefile: data } : data;
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace: "kube-system" }, data: files };
}

/** Mounts the ConfigMaps `NAME` and `NAME-custom`. */
export function deployment({ name = "coredns", labels = LABELS, pod = {}, container = {} } = {}) {
  const dns = {
    name: "coredns",
    image: "coredns:1",
    args: ["-conf", "/etc/coredns/Corefile"],
    volumeMounts: [
      { name: "config", mountPath: "/etc/coredns" },
      { name: "custom", mountPath: "/etc/coredns/custom" },
    ],
    ...container,
  };
  const volumes = [
    { name: "config", configMap: { name } },
    { name: "custom", configMap: { name: `${name}-custom`, optional: true } },
  ];
  const template = { metadata: { labels }, spec: { dnsPolicy: "Default", containers: [dns], volumes, ...pod } };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name, namespace: "kube-system" },
    spec: { selector: { matchLabels: labels }, template },
  };
}

export function frontService(name = "kube-dns", spec = {}) {
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name, namespace: "kube-system" },
    spec: { selector: LABELS, clusterIP: "10.96.0.10", ports: [{ port: 53, protocol: "UDP" }], ...spec },
  };
}

/** In the first of these, the Corefile's line N is the file's line N + 7. */
export function asYaml(...objects) {
  const text = objects.map((object) => stringify(object, { lineWidth: 0, aliasDuplicateObjects: false })).join("---\n");
  // The library quotes this control character, and kubectl also needs it escaped.
  return text.replaceAll("\x9b", "\\x9b");
}

/** `corefile` is text, or the keys of the ConfigMap. The spec is read back from the YAML, as kubectl would. */
export async function imported(corefile, ...others) {
  const result = await importSpec(parseManifests(asYaml(configMap(corefile), ...others), "dns.yaml"), "kube-system");
  const yaml = printResource(result);
  return { ...result, yaml, spec: parse(yaml, { version: "1.1" }).spec };
}
