// Whether the guard or a buffer's growth finds a shortage is a matter of timing, so here the test plays the guard.
import { expect, test } from "vitest";
import { MemoryShortage } from "../../src/memory/guard.ts";
import { FolderScan } from "../../src/plugins/auto/scan.ts";
import { zoneWith } from "../plugins/zone-fixtures.ts";
import { scratchFolder } from "../support/scratch.ts";

/** Its SOA earns a warning, at which memory runs short. */
const TOO_LARGE = "$TTL 60\nother. SOA ns admin 2 2 3 4 5\n$GENERATE 1-50000 h$ TXT x\n";

test("a zone that cannot fit is told once, and holds up neither the others nor its own next version", async () => {
  const small = Array.from({ length: 500 }, (_, at) => [`db.z${at}`, zoneWith("")]);
  const { directory, write } = scratchFolder({
    "db.a": zoneWith(""),
    "db.large": zoneWith(""),
    ...Object.fromEntries(small),
  });
  const errors = [];
  let last = null;
  /** Resolves to the files that it took anew. */
  async function scan() {
    const guard = new AbortController();
    const log = {
      info() {},
      warning: () => guard.abort(new MemoryShortage("does not fit")),
      error: (line) => errors.push(line),
    };
    const known = last?.notes.zones ?? new Map();
    const folder = { path: directory, key: "", zoneOf: (name) => name.slice(3) };
    last = await new FolderScan(folder, known, { isLoad: !last, signal: guard.signal, whenServing() {} }, log).run(
      last,
    );
    const changed = [...last.notes.zones].filter(([origin, { id }]) => known.get(origin)?.id !== id);
    return changed.map(([, { path }]) => path.slice(directory.length + 1));
  }

  await scan();
  write("db.a", zoneWith("", 2));
  write("db.large", TOO_LARGE);
  write("db.z99", zoneWith("", 2));
  expect([...(await scan()), ...(await scan())]).toEqual(["db.a", "db.z99"]);
  write("db.large", zoneWith("", 3));
  expect(await scan()).toEqual(["db.large"]);
  expect(errors).toEqual([expect.stringMatching(/db\.large.*does not fit/)]);
});
