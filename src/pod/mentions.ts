import * as v from "valibot";
import { type Manifest, podSpecPath, validate } from "../manifests/manifest.ts";
import type { FieldPath } from "../manifests/yaml.ts";

/** A Service's name in a container's environment or command line. */
export interface Mention {
  readonly name: string;
  readonly path: FieldPath;
}

const WORDS = v.nullish(v.array(v.unknown()), []);
const CONTAINERS = v.nullish(
  v.array(
    v.object({
      command: WORDS,
      args: WORDS,
      env: v.nullish(v.array(v.object({ name: v.nullish(v.string(), ""), value: v.optional(v.unknown()) })), []),
    }),
  ),
  [],
);

/** Kubernetes puts a variable's value in place of `$(NAME)`. */
const HOST_LIKE = /(?:[\w.-]|\$\(\w+\))+/g;
/** NAME.NAMESPACE.svc, alone or with what looks like a cluster's domain. `api.eu.svc.example.com` is not one. */
const SERVICE_NAME = /^([^.]+\.){2,}svc(\.(cluster|k8s|kube|\$\().*|\..*local\.?)?$/i;
const MAX_NAME_CHARACTERS = 254;

export function serviceMentions(workload: Manifest): Mention[] {
  return ["initContainers", "containers"].flatMap((list) => {
    const listPath = [...(podSpecPath(workload) ?? []), list];
    return validate(workload, CONTAINERS, listPath).flatMap(({ command, args, env }, index) => {
      const mentionsIn = (text: unknown, ...field: FieldPath): Mention[] =>
        typeof text === "string"
          ? serviceNamesIn(text).map((name) => ({ name, path: [...listPath, index, ...field] }))
          : [];
      return [
        // The names in NO_PROXY are compared, never looked up.
        ...env.flatMap(({ name, value }, at) =>
          /^no_proxy$/i.test(name) ? [] : mentionsIn(value, "env", at, "value"),
        ),
        ...command.flatMap((word, at) => mentionsIn(word, "command", at)),
        // `portolan trial` asks its own server for its probes, never the Pod's resolver.
        ...args.flatMap((word, at) =>
          args[0] === "trial" && args[at - 1] === "--probe" ? [] : mentionsIn(word, "args", at),
        ),
      ];
    });
  });
}

function serviceNamesIn(text: string): string[] {
  return Array.from(text.matchAll(HOST_LIKE)).flatMap(({ 0: word, index }) => {
    const isInPath = text[index - 1] === "/" && text[index - 2] !== "/";
    return !isInPath && word.length <= MAX_NAME_CHARACTERS && SERVICE_NAME.test(word) ? word : [];
  });
}
