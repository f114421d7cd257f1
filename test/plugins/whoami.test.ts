import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";

test.for(["udp", "tcp"])("whoami describes a client over %s", async (transport) => {
  const { ask } = await serve("whoami");
  const service = expect.stringMatching(`^_${transport}.A.test. 0 IN SRV 0 0 \\d{4,5} \\.$`);
  const reply = await ask("A.test MX", { tcp: transport === "tcp" });
  expect(reply).toMatchObject({ flags: "qr aa rd", answer: [], additional: ["A.test. 0 IN A 127.0.0.1", service] });
});

test("whoami gives only the address for a name that leaves no room for another label", async () => {
  const { ask } = await serve("whoami");
  const name = `${"a".repeat(62)}.`.repeat(4);
  expect((await ask(name)).additional).toEqual([`${name} 0 IN A 127.0.0.1`]);
});
