// A cache comes after `rewrite`, and so holds an answer under another name than the one that its client asked.
import { Flag, RecordClass, RecordType } from "../dns/codes.ts";
import { message } from "../dns/message.ts";
import { type LowerName, lowerName, parentName, tryParseName } from "../dns/name.ts";
import { packetOf } from "../net/packet.ts";
import { NOBODY } from "../net/peer.ts";
import { eachInTurns } from "../scheduling/turns.ts";
import type { Engine } from "../server/engine.ts";
import { RENAMER } from "../server/stored-answers.ts";

/** The name itself, and what each block turns it into. */
export async function storedNames({ serving }: Engine, name: LowerName): Promise<LowerName[]> {
  const asked = message({ flags: Flag.RD, question: { name, type: RecordType.A, class: RecordClass.IN } });
  const query = serving?.configs[0]?.router.queryFor(asked, packetOf(Buffer.alloc(0), NOBODY));
  const names = new Set([name]);
  if (serving && query) await eachInTurns(serving.find(RENAMER), (rename) => names.add(rename(query)));
  return [...names];
}

/** The zones that the names below this one are moved to, going by one of them. */
export async function storedZones(engine: Engine, zone: LowerName): Promise<LowerName[]> {
  const below = tryParseName("any", zone);
  const moved = below ? await storedNames(engine, lowerName(below)) : [];
  return moved.map((name) => (below && name.startsWith(below.slice(0, -zone.length)) ? parentName(name) : name));
}
