import { execFile, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";

export function setting(name, meaning) {
  if (!process.env[name]) throw new Error(`Set ${name} to ${meaning}. See CONTRIBUTING.md.`);
  return process.env[name];
}

// The tests install and remove cluster DNS, so they never fall back on KUBECONFIG or a current context.
export const KUBECONFIG = setting("PORTOLAN_E2E_KUBECONFIG", "the kubeconfig of a disposable cluster");
export const IMAGE = setting("PORTOLAN_E2E_IMAGE", "the Portolan image, as that cluster's node knows it");
export const DNS_ADDRESS = "10.96.0.10";
/** In the image. */
export const NODE = "/usr/local/bin/node";

/** Runs kubectl, kubeadm or helm on the cluster, and returns its output. */
export async function run(program, args, input = "") {
  const running = promisify(execFile)(program, ["--kubeconfig", KUBECONFIG, ...args]);
  running.child.stdin.end(input);
  return (await running).stdout;
}

export const kubectl = (...args) => run("kubectl", args);
export const getJson = async (...args) => JSON.parse(await kubectl("get", "-o", "json", ...args));
export const rolledOut = (namespace, name) => kubectl("rollout", "status", "-n", namespace, name, "--timeout=180s");

export function startKubectl(...args) {
  return spawn("kubectl", ["--kubeconfig", KUBECONFIG, ...args], { stdio: ["pipe", "pipe", "inherit"] });
}

export function apply(...items) {
  return run("kubectl", ["apply", "-f", "-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));
}

/** The `images` of a kustomization that puts `image` into the manifests of deploy/. */
export function kustomizeImages(image) {
  return [{ name: "localhost/portolan", newName: image.replace(/:[^:]*$/, ""), newTag: image.split(":").at(-1) }];
}

/** The command for a script of pods/. The image's own node runs it, so the tests need no second image. */
export function script(name) {
  const source = readFileSync(new URL(`pods/${name}.js`, import.meta.url), "utf8");
  return [NODE, "--input-type=module", "--eval", source];
}
