// Asks the operator's own review what it makes of the spec.

import { lineOf } from "../../check/rules/block.ts";
import { parseCorefile } from "../../corefile/parse.ts";
import { type Installation, startOf } from "../../installation/installation.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import { podHost } from "../../installation/pod-host.ts";
import { BUILT_IN_PLUGINS } from "../../plugins/index.ts";
import { planCorefile } from "../../server/plan.ts";
import { DNS_PORT } from "../names.ts";
import { reviewSpec } from "../spec/review.ts";
import { SpecError } from "../spec/shape.ts";
import { clusterTtlsOf } from "./caching.ts";
import { type Layout, layOut } from "./layout.ts";
import { Remarks } from "./remarks.ts";
import type { ImportedSpec } from "./spec.ts";

export async function verify(
  spec: ImportedSpec,
  { root }: Layout,
  installation: Installation,
  remarks: Remarks,
): Promise<void> {
  // The ConfigMaps of CA bundles are yet to be made, which has been said.
  const plain = JSON.parse(JSON.stringify(spec, (key, value) => (key === "caBundle" ? undefined : value)));
  const review = await reviewSpec(plain, { ownAddresses: [], configMap: () => undefined });
  if (review instanceof SpecError) {
    const problem = `the operator would refuse the resource (${review.message})`;
    return remarks.gap(startOf(installation), problem, "correct that field before you apply it");
  }

  // A TTL comes of `kubernetes` and `cache` together, so the two Corefiles are asked.
  const kubernetes = root && pluginOf(root, "kubernetes");
  if (!kubernetes) return;
  const settings = { plugins: BUILT_IN_PLUGINS, host: podHost(installation.source), dnsPort: DNS_PORT };
  const { blocks } = await planCorefile(parseCorefile(review.files.Corefile ?? "", "Corefile"), settings);
  const written = layOut(blocks, new Remarks()).root;
  const [before, after] = [clusterTtlsOf(root), written && clusterTtlsOf(written)];
  const kind = (["success", "denial"] as const).find((each) => before?.[each] !== after?.[each]);
  if (!kind) return;
  remarks.gap(
    lineOf(kubernetes.directives, "ttl").name,
    `the cluster's ${kind === "success" ? "records" : "denials"} have a TTL of ${before?.[kind]} s, and the operator's cache makes that ${after?.[kind]} s`,
    "accept that, or give the cluster domain a block in extraServerBlocks",
  );
}
