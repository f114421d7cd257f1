import type { Command } from "commander";

export interface Subcommand {
  readonly name: string;
  readonly summary: string;
  /** Loaded only when asked for, so that the server pays for none of the others. */
  load(): Promise<{ command(): Command }>;
}

export const SUBCOMMANDS: readonly Subcommand[] = [
  {
    name: "resolv-conf",
    summary: "Print the resolv.conf that a container gets",
    load: () => import("./resolv-conf.ts"),
  },
  { name: "env", summary: "Print the Service variables that a Pod gets", load: () => import("./env.ts") },
  {
    name: "explain",
    summary: "Look up a name as a Pod would, and say why it ends as it does",
    load: () => import("./explain.ts"),
  },
  {
    name: "operator",
    summary: "Run the DNS server on a cluster, and keep it running",
    load: () => import("./operator.ts"),
  },
  { name: "check", summary: "Find faults in a Corefile and in workloads, offline", load: () => import("./check.ts") },
  { name: "trial", summary: "Start the server, see whether it serves, and exit", load: () => import("./trial.ts") },
  {
    name: "handover",
    summary: "Fail if a DNS Service depends on these Pods alone",
    load: () => import("./handover.ts"),
  },
];
