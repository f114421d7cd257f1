import { expect, test } from "vitest";
import { times } from "../../support/forwarding.ts";
import { serve } from "../../support/serve.ts";
import { startUpstream } from "../../support/upstream.ts";

test("an upstream's SERVFAIL or REFUSED is logged with its address, and a noisy one does not hide another", async () => {
  const [failing, refusing, denying] = await Promise.all(
    ["SERVFAIL", "REFUSED", "NXDOMAIN"].map((rcode) => startUpstream(() => ({ rcode }))),
  );
  const server = await serve(
    `forward a ${failing.address}\nforward b ${refusing.address}\nforward c ${denying.address}`,
  );
  for (const name of [...times(50, (at) => `n${at}.a.`), "x.b.", "x.c."]) await server.ask(`${name} A`);
  expect(server.log).toEqual([
    `[WARNING] plugin/forward: upstream ${failing.address} answered SERVFAIL for n0.a. A`,
    `[WARNING] plugin/forward: upstream ${refusing.address} answered REFUSED for x.b. A`,
  ]);
});

test("many such upstreams together get a few lines a minute", async () => {
  const upstreams = await Promise.all(times(12, () => startUpstream(() => ({ rcode: "SERVFAIL" }))));
  const server = await serve(upstreams.map(({ address }, at) => `forward z${at} ${address}`).join("\n"));
  for (const at of upstreams.keys()) await server.ask(`x.z${at}. A`);
  expect(server.log).toHaveLength(6);
});
