// Runs `check` on objects in this process, and makes the objects of a sound cluster DNS.
import { stringify } from "yaml";
import { checkAll } from "../../src/check/report.ts";
import { readFlags } from "../../src/cli/flags.ts";
import { parseManifests } from "../../src/manifests/read.ts";
import { BUILT_IN_PLUGINS } from "../../src/plugins/index.ts";

/** In these tests a semicolon ends a line. */
export const lines = (text) => `${text.replaceAll(/; ?/g, "\n")}\n`;
export const block = (body, keys = ".") => `${keys} {;${body};};`;

export const checkManifests = (manifests, settings = {}) =>
  checkAll({ manifests, env: {}, plugins: BUILT_IN_PLUGINS, modules: [], readFlags, dnsPort: 53, ...settings });

/** Each finding gains `text`, the line that it points at, and `says`, its problem and fix. */
export async function check(objects, settings = {}) {
  const yaml = objects
    .map((each) => (typeof each === "string" ? each : stringify(each, { lineWidth: 0 })))
    .join("---\n");
  const { findings, skipped } = await checkManifests(parseManifests(yaml, "all.yaml"), settings);
  const all = yaml.split("\n");
  return {
    findings: findings.map((each) => ({
      ...each,
      text: all[each.line - 1].trim(),
      says: `${each.problem}; ${each.fix}`,
    })),
    skipped,
  };
}

export const object = (kind, name, fields, namespace = "kube-system") => ({
  apiVersion: /Role/.test(kind) ? "rbac.authorization.k8s.io/v1" : /Deployment|Set$/.test(kind) ? "apps/v1" : "v1",
  kind,
  metadata: { name, ...(!kind.startsWith("Cluster") && { namespace }) },
  ...fields,
});

export const configMap = (corefile, files = {}) =>
  object("ConfigMap", "coredns", { data: { Corefile: lines(corefile), ...files } });

export const CONF = ["-conf", "/etc/coredns/Corefile"];
export const MOUNT = { name: "config", mountPath: "/etc/coredns" };
export const VOLUME = { name: "config", configMap: { name: "coredns" } };

export const deployment = (container = {}, pod = {}, sidecars = []) =>
  object("Deployment", "coredns", {
    spec: {
      template: {
        metadata: { labels: { app: "dns" } },
        spec: {
          dnsPolicy: "Default",
          serviceAccountName: "resolver",
          containers: [
            { name: "coredns", image: "coredns/coredns:1", args: CONF, volumeMounts: [MOUNT], ...container },
            ...sidecars,
          ],
          volumes: [VOLUME],
          ...pod,
        },
      },
    },
  });

export const bothProtocols = (targetPort) => ["UDP", "TCP"].map((protocol) => ({ port: 53, protocol, targetPort }));

export const dnsService = (ports = bothProtocols(53), spec = {}, name = "kube-dns") =>
  object("Service", name, { spec: { selector: { app: "dns" }, ports, ...spec } });
