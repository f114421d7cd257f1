// What rules know of a block. Plugins are imported as types alone, so a server loads none that its Corefile lacks.
import type { Complaint, Directive, Line, Position } from "../../corefile/syntax.ts";
import type { acl } from "../../plugins/acl/index.ts";
import type { auto } from "../../plugins/auto/index.ts";
import type { autopath } from "../../plugins/autopath/index.ts";
import type { cache } from "../../plugins/cache/index.ts";
import type { file } from "../../plugins/file/index.ts";
import type { forward } from "../../plugins/forward/index.ts";
import type { health } from "../../plugins/health/index.ts";
import type { hosts } from "../../plugins/hosts/index.ts";
import type { k8sExternal } from "../../plugins/k8s-external/index.ts";
import type { kubernetes } from "../../plugins/kubernetes/index.ts";
import type { loadbalance } from "../../plugins/loadbalance/index.ts";
import type { log } from "../../plugins/log/index.ts";
import type { multisocket } from "../../plugins/multisocket/index.ts";
import type { pprof } from "../../plugins/pprof/index.ts";
import type { prometheus } from "../../plugins/prometheus/index.ts";
import type { ready } from "../../plugins/ready/index.ts";
import type { rewrite } from "../../plugins/rewrite/index.ts";
import type { template } from "../../plugins/template/index.ts";
import type { tls } from "../../plugins/tls/index.ts";
import type { transfer } from "../../plugins/transfer/index.ts";
import type { whoami } from "../../plugins/whoami/index.ts";
import type { PlannedBlock } from "../../server/plan.ts";

/** A rule at work. It yields what it finds, and nothing after each small piece of work, so that it can be paused. */
// biome-ignore lint/suspicious/noConfusingVoidType: it delegates to Steps, which yield void
export type RuleSearch = Generator<Complaint | void, void, void>;

interface Plugins {
  acl: typeof acl;
  auto: typeof auto;
  autopath: typeof autopath;
  cache: typeof cache;
  file: typeof file;
  forward: typeof forward;
  health: typeof health;
  hosts: typeof hosts;
  k8s_external: typeof k8sExternal;
  kubernetes: typeof kubernetes;
  loadbalance: typeof loadbalance;
  log: typeof log;
  multisocket: typeof multisocket;
  pprof: typeof pprof;
  prometheus: typeof prometheus;
  ready: typeof ready;
  rewrite: typeof rewrite;
  template: typeof template;
  tls: typeof tls;
  transfer: typeof transfer;
  whoami: typeof whoami;
}

export type OptionsOf<Name extends keyof Plugins> = Awaited<ReturnType<Plugins[Name]["parse"]>>;

export interface ParsedPlugin<Name extends keyof Plugins> {
  readonly options: OptionsOf<Name>;
  /** Only to point at, and to quote. */
  readonly directives: readonly [Directive, ...Directive[]];
}

/** Undefined if the block lacks the plugin, or the plugin refused its directives. */
export function pluginOf<Name extends keyof Plugins>(block: PlannedBlock, name: Name): ParsedPlugin<Name> | undefined {
  return block.plugins.find(({ plugin }) => plugin.name === name) as ParsedPlugin<Name> | undefined;
}

/** The block's first directive of that name, even if it was refused. */
export function directiveOf({ source }: PlannedBlock, name: string): Directive | undefined {
  return source.directives.find((directive) => directive.name.text === name);
}

/** Whether the block has a plugin whose options are unknown. Nothing then follows from their absence. */
export function isRefused(block: PlannedBlock, name: keyof Plugins): boolean {
  return !pluginOf(block, name) && directiveOf(block, name) !== undefined;
}

/** The line to point at for an option: the last that sets it, or else the directive. */
export function lineOf(directives: readonly [Directive, ...Directive[]], option: string): Line {
  return directives.flatMap(({ options }) => options).findLast(({ name }) => name.text === option) ?? directives[0];
}

export function where({ file, line }: Position): string {
  return `${file}:${line}`;
}
