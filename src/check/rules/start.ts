// What a plugin accepts when it reads its directive, and refuses when it starts.
import type { Complaint } from "../../corefile/syntax.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import { parseEndpoint } from "../../kube/credentials.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { InputError } from "../../text/input-error.ts";
import { directiveOf, lineOf } from "./block.ts";

export function* externalWithoutCluster(block: PlannedBlock): Iterable<Complaint> {
  const external = pluginOf(block, "k8s_external");
  if (!external || directiveOf(block, "kubernetes")) return;
  const problem = "k8s_external reads the cluster through kubernetes, so the server will not start without it";
  yield { at: external.options.at, problem, suggestion: "add kubernetes to this block" };
}

export function* invalidEndpoint(block: PlannedBlock): Iterable<Complaint> {
  const kubernetes = pluginOf(block, "kubernetes");
  if (kubernetes?.options.endpoint === undefined || kubernetes.options.kubeconfig) return;
  try {
    parseEndpoint(kubernetes.options.endpoint);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    yield { at: lineOf(kubernetes.directives, "endpoint").name, problem: error.message, suggestion: "correct it" };
  }
}

/** Keys in files are not judged: those are mostly in Secrets. */
export function* undefinedKey(block: PlannedBlock): Iterable<Complaint> {
  const tsig = pluginOf(block, "tsig")?.options;
  if (tsig ? tsig.files.length > 0 : directiveOf(block, "tsig")) return;
  for (const { key } of pluginOf(block, "secondary")?.options.sources ?? []) {
    if (!key || tsig?.keys.has(key.name)) continue;
    const problem = "no tsig of this block has a key of this name, so the server will not start";
    yield { at: key.at, problem, suggestion: 'define it with "secret" or "secrets" in the braces of tsig' };
  }
}
