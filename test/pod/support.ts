import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { investigate } from "../../src/pod/investigate.ts";
import { glibc } from "../../src/pod/lookup/glibc.ts";
import { ADDRESS_TYPES } from "../../src/pod/lookup/resolver.ts";
import { verdictsOn } from "../../src/pod/verdicts/index.ts";
import { scratchFolder } from "../support/scratch.ts";

export const PORTOLAN = fileURLToPath(new URL("../../bin/portolan.js", import.meta.url));
export const EXAMPLE_CLUSTER = fileURLToPath(new URL("../../examples/cluster", import.meta.url));

/** Runs the built command in a fresh folder that holds `files`. Objects and lists of them are written as manifests. */
export async function portolan(args, files = {}, { input = "", env = {}, program = PORTOLAN } = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "portolan-pod-"));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), asText(content));
  const words = typeof args === "string" ? args.split(" ") : args;
  // No test may find the kubeconfig of whoever runs it.
  const options = { cwd, env: { ...process.env, KUBECONFIG: join(cwd, "kubeconfig"), ...env } };
  const result = await new Promise((resolve) => {
    const child = execFile(process.execPath, [program, ...words], options, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(input);
  });
  rmSync(cwd, { recursive: true });
  return { ...result, json: () => JSON.parse(result.stdout || result.stderr) };
}

/** The verdicts of `portolan explain -o json`. */
export const idsOf = ({ json }) => json().verdicts.map(({ id }) => id);

/** `explain -f` in this process, which is quick enough for long tables. `conf` is a Corefile's text. */
export async function explained(name, objects, { resolver = glibc, type, conf, ...options } = {}) {
  const { write } = scratchFolder();
  const files = { filename: [write("all.yaml", asText(objects))], conf: conf && write("Corefile", conf) };
  const investigation = await investigate(
    { name, resolver, types: type ? [type] : ADDRESS_TYPES },
    { ...options, ...files },
  );
  const verdicts = verdictsOn(investigation);
  const words = verdicts.flatMap(({ text, fix, command }) => [text, fix ?? [], command ?? []].flat()).join(" ");
  return { ...investigation, verdicts, ids: verdicts.map(({ id }) => id), words };
}

export function asText(content) {
  if (typeof content === "string") return content;
  return [content]
    .flat()
    .map((object) => JSON.stringify(object, undefined, 2))
    .join("\n---\n");
}

export function pod(spec = {}, metadata = {}) {
  const containers = [{ name: "main", image: "app" }];
  return { apiVersion: "v1", kind: "Pod", metadata: { name: "app", ...metadata }, spec: { containers, ...spec } };
}

export function service(name, namespace, clusterIP, spec = {}) {
  const metadata = { name, namespace };
  return { apiVersion: "v1", kind: "Service", metadata, spec: { clusterIP, ports: [{ port: 80 }], ...spec } };
}

export function configMap(Corefile, { name = "coredns", ...files } = {}) {
  return {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name, namespace: "kube-system" },
    data: { Corefile, ...files },
  };
}

export function slice(name, namespace, endpoints) {
  const metadata = { name, namespace, labels: { "kubernetes.io/service-name": name } };
  const ports = [{ port: 80 }];
  return { apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", metadata, addressType: "IPv4", ports, endpoints };
}

export function networkPolicy(name, namespace, spec) {
  const metadata = { name, namespace };
  return { apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy", metadata, spec: { podSelector: {}, ...spec } };
}

export const ndots = (value) => ({ dnsConfig: { options: [{ name: "ndots", value: String(value) }] } });
