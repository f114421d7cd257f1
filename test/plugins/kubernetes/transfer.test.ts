import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { encodeMessage } from "../../../src/dns/encode.ts";
import { frame } from "../../../src/net/frames.ts";
import { packetsOn, queryFor, readReply } from "../../support/client.ts";
import { asManifests, service, slice } from "../../support/cluster.ts";
import { serve } from "../../support/serve.ts";
import { comesToLog } from "../zone-fixtures.ts";

const COREFILE = `kubernetes cluster.local {\nmanifests m\n}\nk8s_external out {\nheadless\n}
transfer {\nto *\n}\ntimeouts {\nwrite 1m\n}\nlog . "{type} took {rsize}"\nprometheus 127.0.0.1:{$METRICS_PORT}`;
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const ports = times(4, (at) => ({ name: `p${at}`, port: 80 + at }));
const RECORDS_PER_ENDPOINT = 2 + ports.length;

/** 10,000 endpoints: megabytes more than the sockets hold. */
function cluster(network) {
  const addresses = (n) => times(100, (at) => `10.${network}.${n}.${at}`);
  const slices = times(100, (n) => slice(n < 50 ? "wide" : `s${n}`, addresses(n), { suffix: n, ports }));
  return asManifests([service("wide", "None"), ...times(50, (n) => service(`s${99 - n}`, "None")), ...slices]);
}

async function beginTransfer({ port }, zone) {
  const socket = connect(port, "127.0.0.1");
  onTestFinished(() => socket.destroy());
  socket.write(frame(encodeMessage(queryFor(`${zone} AXFR`))));
  await once(socket, "readable");
  return socket;
}

async function recordsOn(socket) {
  const records = [];
  for await (const packet of packetsOn(socket)) {
    records.push(...readReply(packet).answer);
    if (records.length > 1 && records.at(-1).includes(" SOA ")) break;
  }
  return records;
}

test.for(["cluster.local", "out"])("a slow reader gets %s as it was when it asked", async (zone) => {
  const server = await serve(COREFILE, { files: { m: cluster(1) } });
  const slow = await beginTransfer(server, zone);
  server.write("m", cluster(2));
  await comesToLog(server, "read the manifests");
  expect(server.log.join("\n")).not.toContain("Outgoing transfer");

  const [after, before] = [await recordsOn(await beginTransfer(server, zone)), await recordsOn(slow)];
  const of = (records, network) => records.filter((record) => new RegExp(`10[.-]${network}[.-]\\d+[.-]`).test(record));
  const whole = 10_000 * RECORDS_PER_ENDPOINT;
  expect([of(before, 1), of(before, 2), of(after, 2)].map(({ length }) => length)).toEqual([whole, 0, whole]);
  expect(before.at(-1)).toBe(before[0]);
  const names = [...new Set(before.flatMap((record) => /^(\w+)\.shop\./.exec(record)?.[1] ?? []))];
  expect(names).toEqual([...times(50, (n) => `s${50 + n}`), "wide"]);
  await comesToLog(server, `Outgoing transfer of ${before.length} records`);
});

test("a reader that leaves costs only what it was sent, and that is what is logged and measured", async () => {
  const server = await serve(COREFILE, { files: { m: cluster(1) } });
  (await beginTransfer(server, "cluster.local")).destroy();
  await comesToLog(server, "AXFR took");
  const log = server.log.join("\n");
  expect(Number(/cut short after (\d+) records/.exec(log)[1])).toBeLessThan(30_000);
  const bytes = Number(/AXFR took (\d+)/.exec(log)[1]);
  expect(bytes).toBeGreaterThan(60_000);
  expect(server.metric("coredns_dns_response_size_bytes_sum", { proto: "tcp" })).toBe(bytes);
});
