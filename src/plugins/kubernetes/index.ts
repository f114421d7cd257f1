import type { ClusterSource, Selection } from "../../cluster/source.ts";
import type { Logger } from "../../log/logger.ts";
import type { Manifest } from "../../manifests/manifest.ts";
import type { Plugin } from "../../server/plugin.ts";
import { type KubernetesOptions, parseKubernetes } from "./options.ts";
import { serveCluster } from "./serve.ts";
import { selectionOf, sharedSource } from "./sources.ts";

export const kubernetes: Plugin<KubernetesOptions> = {
  name: "kubernetes",
  isRepeatable: true,
  parse: parseKubernetes,
  async create(options, context) {
    const source = await sharedSource(options, context);
    if (options.pods === "verified") await (await import("./clients.ts")).countClients(source.index, context);
    return serveCluster(source, options, context);
  },
};

/** The plugin for a command that brings the cluster's data itself. Whatever source the Corefile names is left alone. */
export function kubernetesFrom(
  open: (selection: Selection, log: Logger) => Promise<ClusterSource>,
): Plugin<KubernetesOptions> {
  return {
    ...kubernetes,
    async create(options, context) {
      const selection = selectionOf(options);
      const source = await context.shared(JSON.stringify(selection), () => open(selection, context.log));
      return serveCluster(source, options, context);
    },
  };
}

/** The same, over objects that have been read already. */
export function kubernetesOver(manifests: readonly Manifest[]): Plugin<KubernetesOptions> {
  return kubernetesFrom(async (selection, log) =>
    (await import("../../cluster/manifest-source.ts")).fixedSource(manifests, selection, log),
  );
}
