import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { stage } from "./stage.ts";
import { readSuite } from "./suite.ts";
import { forgiveDrift, transcribe } from "./transcript.ts";

describe.each(readSuite().map((each) => [each.name, each]))("%s", (_, recorded) => {
  const transcripts = [];
  let log = [];

  // A reply may depend on the queries before it, so all are asked even if only one test is chosen.
  beforeAll(async () => {
    const { exchange, close, ...staged } = await stage(recorded);
    log = staged.log;
    try {
      for (const text of recorded.probes) {
        const isAnswered = async () => expect((await transcribe({ text }, exchange)).join("\n")).toMatch(/^answer /m);
        await vi.waitFor(isAnswered, 10_000);
      }
      for (const query of recorded.queries) {
        if (query.pauseMs) await sleep(query.pauseMs);
        transcripts.push(await transcribe(query, exchange).catch((error) => [error.stack]));
      }
    } finally {
      await close();
    }
  });

  for (const [at, { text, expected, ttlDrift }] of recorded.queries.entries()) {
    test(text, () => expect(forgiveDrift(transcripts[at], expected, ttlDrift), log.join("\n")).toEqual(expected));
  }
});
