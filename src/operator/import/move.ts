// The Corefile as it can run in the operator's Pods, which have other ports and none of the old Pods' files.

import { directiveOf } from "../../check/rules/block.ts";
import type { Directive, ServerBlock } from "../../corefile/syntax.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { ForwardRule } from "../../plugins/forward/options.ts";
import { SYSTEM_RESOLV_CONF } from "../../server/host.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { METRICS_PORT } from "../names.ts";
import { moveBind, moveKeys, type Origin } from "./listeners.ts";
import { moveForward } from "./move-forward.ts";
import { moveHosts } from "./move-hosts.ts";
import { moveDnstap, moveEtcd, moveSecondary } from "./move-peers.ts";
import { quoteLine } from "./remarks.ts";
import { hasOption, lineAt } from "./syntax.ts";

const ZONE_ADVICE = "serve the zone from another server and list that in servers, or put its addresses in hosts";
const CHART_ADVICE = "do without it, or use the chart";

export function moveBlocks(origin: Origin): ServerBlock[] {
  return origin.plan.blocks.flatMap((block) => {
    const keys = moveKeys(block, origin);
    if (keys.length === 0) return [];
    return { keys, directives: block.source.directives.flatMap((each) => moveDirective(each, block, origin)) };
  });
}

function moveDirective(directive: Directive, block: PlannedBlock, origin: Origin): Directive | Directive[] {
  const { name, args } = directive;
  const leaveOut = (suggestion: string, reason = "have none of the old Pods' files"): [] => {
    origin.remarks.gap(name, `${quoteLine(directive)} is left out: the operator's Pods ${reason}`, suggestion);
    return [];
  };
  switch (name.text) {
    case "file":
    case "auto":
      return leaveOut(ZONE_ADVICE);
    case "root":
    case "tls":
      return leaveOut(CHART_ADVICE);
    case "dnssec":
      return leaveOut("let its clients do without signatures, or use the chart");
    case "https":
      // It tunes listeners that have been left out.
      origin.remarks.harmless(directive);
      return [];
    case "dnstap":
      return moveDnstap(directive, origin);
    case "etcd":
      return moveEtcd(directive, origin);
    case "secondary":
      return moveSecondary(directive, origin);
    case "loadbalance":
      return args[0]?.text === "weighted" ? leaveOut('write a plain "loadbalance" in its place') : directive;
    case "autopath": {
      const source = args.at(-1)?.text;
      if (source !== "@kubernetes") return source === SYSTEM_RESOLV_CONF ? directive : leaveOut(CHART_ADVICE);
      const kubernetes = directiveOf(block, "kubernetes");
      if (kubernetes && hasOption(kubernetes, "isolate")) return directive;
      return leaveOut("let clients walk their own search lists", "do not watch Pods");
    }
    case "prometheus":
      return { ...lineAt(name, name.text, `:${METRICS_PORT}`), options: [] };
    case "bind":
      return moveBind(directive, origin);
    case "kubernetes":
      return moveKubernetes(directive, origin);
    case "hosts": {
      const hosts = pluginOf(block, "hosts");
      return hosts ? moveHosts(directive, hosts.options, block, origin) : [];
    }
    case "forward": {
      const rule = pluginOf(block, "forward")?.options.find(({ at }) => at === name) as ForwardRule;
      return moveForward(directive, rule, block, origin);
    }
    default:
      return directive;
  }
}

function moveKubernetes(directive: Directive, { remarks }: Origin): Directive {
  const options = directive.options.flatMap((option) => {
    const { name, args } = option;
    if (name.text === "pods" && args[0]?.text === "verified" && !hasOption(directive, "isolate")) {
      const problem = '"pods verified" becomes "pods insecure": the operator\'s Pods do not watch Pods';
      remarks.gap(name, problem, "accept an answer for any address, or set podRecords to Disabled");
      return lineAt(name, "pods", "insecure");
    }
    if (["kubeconfig", "endpoint", "tls", "manifests"].includes(name.text)) {
      const problem = `${quoteLine(option)} is left out: the operator's Pods answer for the cluster that they run in`;
      remarks.gap(name, problem, "if it meant another cluster, list that one's DNS in servers");
    } else if (name.text === "snapshot") remarks.replaced.add(name.text);
    // Reading the Corefile has already remarked on the retired ones.
    else if (!["upstream", "resyncperiod"].includes(name.text)) return option;
    return [];
  });
  return { ...directive, options };
}
