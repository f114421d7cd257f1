import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";

test("any answers ANY itself, and passes other types on", async () => {
  const { ask } = await serve("any\nwhoami");
  const answer = ['A.test. 8482 IN HINFO "ANY obsoleted" "See RFC 8482"'];
  expect(await ask("A.test ANY")).toMatchObject({ flags: "qr rd", answer, additional: [] });
  expect((await ask("a.test HINFO")).additional).toHaveLength(2);
});
