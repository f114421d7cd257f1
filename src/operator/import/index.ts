import { findingOf, inReadingOrder } from "../../check/finding.ts";
import { ConfigErrors } from "../../corefile/config-error.ts";
import {
  describe,
  findInstallations,
  type Installation,
  startOf,
  whyNoChoice,
} from "../../installation/installation.ts";
import type { Manifest } from "../../manifests/manifest.ts";
import { InputError } from "../../text/input-error.ts";
import { clusterFields } from "./cluster.ts";
import { layOut } from "./layout.ts";
import { findServedPort } from "./listeners.ts";
import { moveBlocks } from "./move.ts";
import { otherBlockFields } from "./other-blocks.ts";
import { planWhatLoads, readCorefile } from "./read.ts";
import { formatRemark, placeOf, type Remark, Remarks } from "./remarks.ts";
import { rootFields } from "./root-block.ts";
import type { ImportedSpec } from "./spec.ts";
import { verify } from "./verify.ts";
import { workloadFields } from "./workload.ts";

export interface Imported {
  readonly spec: ImportedSpec;
  /** What the spec cannot express, as `FILE:LINE: PROBLEM; SUGGESTION`. With none, it gives the same answers. */
  readonly gaps: readonly string[];
  /** What was left out or changed with no effect on answers. */
  readonly notes: readonly string[];
}

/** The spec that stands for the CoreDNS among `manifests`. `namespace` is for objects that name none. Throws an InputError. */
export async function importSpec(manifests: readonly Manifest[], namespace: string): Promise<Imported> {
  const remarks = new Remarks();
  const installation = chooseInstallation(manifests, remarks);
  const start = startOf(installation);
  const plan = await readCorefile(installation, remarks).catch((error) => {
    if (!(error instanceof ConfigErrors)) throw error;
    throw new InputError(told(error.complaints, installation).join("\n"), { cause: error });
  });
  const moved = moveBlocks({ installation, plan, servedPort: findServedPort(plan, installation), remarks });
  const layout = layOut((await planWhatLoads(moved, installation, remarks)).blocks, remarks);
  const ownAddresses = installation.server?.addresses ?? [];
  if (!layout.root) {
    const problem = 'no block serves ".", so other names are refused, and the operator forwards them';
    remarks.gap(start, problem, "set upstreamResolvers, or refuse them with an acl in extraDirectives");
  }
  const { extraDirectives, ...fromRoot } = layout.root ? rootFields(layout.root, layout, ownAddresses, remarks) : {};
  const { servers, extraServerBlocks } = otherBlockFields(layout, ownAddresses, remarks);
  const spec = {
    ...workloadFields(installation, namespace, remarks),
    ...clusterFields(layout, start, remarks),
    ...fromRoot,
    servers,
    extraDirectives,
    extraServerBlocks,
  };
  await verify(spec, layout, installation, remarks);

  const notes = told(remarks.notes, installation);
  if (remarks.replaced.size > 0) notes.push(`the operator writes its own ${[...remarks.replaced].sort().join(", ")}`);
  return { spec, gaps: told(remarks.gaps, installation), notes };
}

function chooseInstallation(manifests: readonly Manifest[], remarks: Remarks): Installation {
  const found = findInstallations(manifests);
  const [chosen, rival] = found.likeliest;
  if (!chosen) {
    const advice = "give CoreDNS's ConfigMap with -f, or its namespace with -n";
    throw new InputError(`nothing to import: ${whyNoChoice(found)}; ${advice}`);
  }
  if (rival) throw new InputError(`${whyNoChoice(found)}; give only that of the cluster's DNS with -f`);
  for (const { configMap } of found.others) {
    remarks.note(placeOf(configMap, []), `${describe(configMap)} holds another Corefile, which is not imported`);
  }
  return chosen;
}

/** At the places that the user wrote, in reading order. A snippet that several blocks import is told of once. */
function told(remarks: readonly Remark[], { mounted }: Installation): string[] {
  const findings = inReadingOrder(remarks.map((remark) => findingOf("error", remark))).map((each) =>
    mounted.relocate(each),
  );
  return findings.map(({ problem, fix, ...at }) => formatRemark({ at, problem, suggestion: fix }));
}
