import { NODES } from "../../kube/resources.ts";
import { NONE } from "../record-set.ts";
import { Draft } from "./claims.ts";
import { GO_NODE } from "./go-types.ts";
import { addressesOf, type NodeObject, nodeOf } from "./node-addresses.ts";
import { claimantOf, type Source, targetsOf, unlessEmpty } from "./source.ts";
import { groupsByType } from "./target-groups.ts";
import { NO_TEMPLATES } from "./template.ts";

const UNSCHEDULABLE = "the Node is unschedulable; --no-exclude-unschedulable would publish it";
const NO_ADDRESS = "the Node has neither an ExternalIP nor an InternalIP";

export const NODE_SOURCE: Source<NodeObject> = {
  name: "node",
  label: "node",
  versions: [NODES],
  isClusterWide: true,
  goType: GO_NODE,
  read(subject) {
    const { object, annotations, settings } = subject;
    const node = nodeOf(object, settings);
    const claimant = { ...claimantOf(subject), setIdentifier: "", properties: NONE };
    const draft = new Draft(claimant);
    const own = claimant.template === NO_TEMPLATES || settings.combinesFqdnAnnotation ? [node.name] : [];
    // A Node that is left out loses its records, even if a template fails on it.
    const names = [...own, ...(node.isLeftOut ? claimant.template.names : draft.templateNames())];
    const groups = groupsByType(targetsOf(annotations, addressesOf([node], settings)));
    for (const name of names) {
      if (node.isLeftOut) draft.miss(name, { reason: "Filtered", message: UNSCHEDULABLE });
      else if (groups.length > 0) draft.add([name], { groups, whyNone: NO_ADDRESS });
      else draft.miss(name, { reason: "NoTarget", message: NO_ADDRESS, keepsRecords: true });
    }
    // A template may make its names of the very addresses that are missing.
    if (!node.isLeftOut && groups.length === 0 && claimant.template !== NO_TEMPLATES) {
      draft.miss(undefined, { reason: "NoTarget", message: NO_ADDRESS, keepsRecords: true });
    }
    return unlessEmpty(draft.finish());
  },
};
