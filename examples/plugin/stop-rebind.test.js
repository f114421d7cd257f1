// Run with: node --test examples/plugin/stop-rebind.test.js
import assert from "node:assert/strict";
import { test } from "node:test";
import { parseRecord } from "portolan";
import { mount } from "portolan/testing";
import stopRebind from "./stop-rebind.js";

const upstreamSaying = (data) => (query) => query.answer([parseRecord(`${query.nameText} 60 ${data}`)]);

for (const [directive, name, data, rcode] of [
  ["stop_rebind", "example.org", "A 203.0.113.7", "NOERROR"],
  ["stop_rebind", "example.org", "A 10.0.0.1", "REFUSED"],
  ["stop_rebind", "example.org", "AAAA ::1", "REFUSED"],
  ["stop_rebind 192.168.0.0/16", "example.org", "A 10.0.0.1", "NOERROR"],
  ["stop_rebind {\n except corp.example\n}", "db.corp.example", "A 10.0.0.1", "NOERROR"],
]) {
  test(`${JSON.stringify(directive)} gives ${rcode} for ${name} ${data}`, async () => {
    const { ask, metric } = await mount(stopRebind, directive, { next: upstreamSaying(data) });
    assert.equal((await ask(`${name} ${data.split(" ")[0]}`)).rcode, rcode);
    assert.equal(metric("stop_rebind_refused_total"), rcode === "REFUSED" ? 1 : 0);
  });
}

test("a wrong CIDR is refused with its line", async () => {
  await assert.rejects(mount(stopRebind, "stop_rebind 10.0.0.0"), /Corefile:1: "10.0.0.0" is not a CIDR/);
});
