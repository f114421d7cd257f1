import type { Complaint } from "../../../corefile/syntax.ts";
import { pluginOf } from "../../../installation/parsed-plugins.ts";
import type { PlannedBlock } from "../../../server/plan.ts";
import { directiveOf, where } from "../block.ts";
import { listenersOf, type Survey } from "../survey.ts";
import { noEffect } from "./rule.ts";

export function* idleListenerSettings(block: PlannedBlock, { listeners }: Survey): Iterable<Complaint> {
  const tls = pluginOf(block, "tls");
  const tlsDirective = tls?.directives.at(-1);
  if (tlsDirective && block.keys.length > 0 && block.keys.every(({ scheme }) => scheme === "dns")) {
    const suggestion =
      'put "tls://" or "https://" before its zone; for an upstream, "tls" goes in the braces of forward';
    yield noEffect(tlsDirective.name, "tls has no effect, since this block serves only plain DNS", suggestion);
  } else if (
    tlsDirective &&
    tls?.options.files.authorities &&
    ["request", "require"].includes(tls.options.clientAuth)
  ) {
    const problem = `"client_auth ${tls.options.clientAuth}" takes any certificate, so the CA file is never used`;
    yield noEffect(tlsDirective.name, problem, 'write "client_auth require_and_verify"');
  }

  const multisocket = pluginOf(block, "multisocket");
  const [first, ...others] = multisocket
    ? listenersOf(block).map((label) => listeners.get(label)?.values().next().value)
    : [];
  if (multisocket && first?.keys[0] && [first, ...others].every((each) => each && !directiveOf(each, "multisocket"))) {
    const problem = `the first block of a port decides its threads, and that is the one at ${where(first.keys[0].token)}`;
    yield noEffect(multisocket.directives[0].name, problem, "move multisocket to that block");
  }
}

export function* unreachedView(block: PlannedBlock, survey: Survey): Iterable<Complaint> {
  const view = directiveOf(block, "view");
  if (!view) return;
  const [taker, ...others] = survey.earlierTakers.get(block) ?? [];
  if (!taker || !others.every(Boolean)) return;
  const problem = `the block at ${where(taker)} has no view and takes every query first, so this view gets none`;
  yield noEffect(view.name, problem, "move this block above that one");
}
