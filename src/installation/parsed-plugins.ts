// What the built-in plugins have made of their directives. They are imported as types alone, so a server loads none
// that its Corefile lacks.
import type { Directive } from "../corefile/syntax.ts";
import type { acl } from "../plugins/acl/index.ts";
import type { auto } from "../plugins/auto/index.ts";
import type { autopath } from "../plugins/autopath/index.ts";
import type { cache } from "../plugins/cache/index.ts";
import type { dnssec } from "../plugins/dnssec/index.ts";
import type { dnstap } from "../plugins/dnstap/index.ts";
import type { etcd } from "../plugins/etcd/index.ts";
import type { file } from "../plugins/file/index.ts";
import type { forward } from "../plugins/forward/index.ts";
import type { health } from "../plugins/health/index.ts";
import type { hosts } from "../plugins/hosts/index.ts";
import type { k8sExternal } from "../plugins/k8s-external/index.ts";
import type { kubernetes } from "../plugins/kubernetes/index.ts";
import type { loadbalance } from "../plugins/loadbalance/index.ts";
import type { log } from "../plugins/log/index.ts";
import type { multisocket } from "../plugins/multisocket/index.ts";
import type { pprof } from "../plugins/pprof/index.ts";
import type { prometheus } from "../plugins/prometheus/index.ts";
import type { proxyproto } from "../plugins/proxyproto/index.ts";
import type { ready } from "../plugins/ready/index.ts";
import type { rewrite } from "../plugins/rewrite/index.ts";
import type { secondary } from "../plugins/secondary/index.ts";
import type { template } from "../plugins/template/index.ts";
import type { tls } from "../plugins/tls/index.ts";
import type { transfer } from "../plugins/transfer/index.ts";
import type { tsig } from "../plugins/tsig/index.ts";
import type { whoami } from "../plugins/whoami/index.ts";
import type { PlannedBlock } from "../server/plan.ts";
import type { Plugin } from "../server/plugin.ts";

interface Plugins {
  acl: typeof acl;
  auto: typeof auto;
  autopath: typeof autopath;
  cache: typeof cache;
  dnssec: typeof dnssec;
  dnstap: typeof dnstap;
  etcd: typeof etcd;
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
  proxyproto: typeof proxyproto;
  ready: typeof ready;
  rewrite: typeof rewrite;
  secondary: typeof secondary;
  template: typeof template;
  tls: typeof tls;
  transfer: typeof transfer;
  tsig: typeof tsig;
  whoami: typeof whoami;
}

export type PluginName = keyof Plugins;
export type OptionsOf<Name extends PluginName> = Awaited<ReturnType<Plugins[Name]["parse"]>>;

export interface ParsedPlugin<Name extends PluginName> {
  readonly options: OptionsOf<Name>;
  /** Only to point at, and to quote. */
  readonly directives: readonly [Directive, ...Directive[]];
}

export function isBuiltInPlugin<Name extends PluginName>(
  plugin: Plugin,
  name: Name,
): plugin is Plugin<OptionsOf<Name>> {
  return plugin.name === name && !plugin.isFromUser;
}

/** Undefined if the block lacks the plugin, the plugin refused its directives, or a user's has taken its name. */
export function pluginOf<Name extends PluginName>(block: PlannedBlock, name: Name): ParsedPlugin<Name> | undefined {
  return block.plugins.find(({ plugin }) => isBuiltInPlugin(plugin, name)) as ParsedPlugin<Name> | undefined;
}

/** Those of each block that has the plugin. */
export function optionsOf<Name extends PluginName>(blocks: readonly PlannedBlock[], name: Name): OptionsOf<Name>[] {
  return blocks.flatMap((block) => pluginOf(block, name) ?? []).map(({ options }) => options);
}
