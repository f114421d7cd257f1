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

/** The plugin over objects that have been read already. Whatever source the Corefile names is left alone. */
export function kubernetesOver(manifests: readonly Manifest[]): Plugin<KubernetesOptions> {
  return {
    ...kubernetes,
    async create(options, context) {
      const { fixedSource } = await import("../../cluster/manifest-source.ts");
      return serveCluster(fixedSource(manifests, selectionOf(options), context.log), options, context);
    },
  };
}
