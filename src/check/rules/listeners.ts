import type { Complaint, Token } from "../../corefile/syntax.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { directivesOf, where } from "./block.ts";

export function* mixedBind(blocks: readonly PlannedBlock[]): Iterable<Complaint> {
  const binds = new Map<number, Token>();
  for (const block of blocks.toReversed()) {
    const [bind] = directivesOf(block, "bind");
    if (bind) for (const { port } of block.keys) binds.set(port, bind.name);
  }
  for (const block of blocks.filter((candidate) => directivesOf(candidate, "bind").length === 0)) {
    const key = block.keys.find(({ port }) => binds.has(port));
    const bind = key && binds.get(key.port);
    if (!key || !bind) continue;
    yield {
      at: key.token,
      rule: "mixed-bind",
      problem: `this block takes port ${key.port} on every address, but another has bind (${where(bind)}), so two listeners compete and a query may reach the wrong block`,
      suggestion: 'put "bind" in all the blocks of this port, or in none',
    };
  }
}
