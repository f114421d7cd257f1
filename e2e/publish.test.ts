import { createSocket } from "node:dgram";
import { Resolver } from "node:dns/promises";
import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { kustomizePublish } from "../test/publish/kustomize.ts";
import { KEYS, SECRET, startBind } from "../test/support/bind.ts";
import { freePort } from "../test/support/scratch.ts";
import { apply, getJson, IMAGE, kubectl, kustomizeImages, rolledOut } from "./cluster.ts";

const NAMESPACE = "portolan-publish";
const NAME = "published.example.org";
const FOREIGN = "mail.example.org. 60 A 192.0.2.25";
const soon = (check) => vi.waitFor(check, { timeout: 60_000, interval: 100 });

/** Where Pods can reach this machine. Connecting a UDP socket picks the address, and sends nothing. */
async function addressTowardsNode() {
  const { addresses } = (await getJson("nodes")).items[0].status;
  const socket = createSocket("udp4");
  socket.connect(53, addresses.find(({ type }) => type === "InternalIP").address);
  await once(socket, "connect");
  const { address } = socket.address();
  socket.close();
  return address;
}

test("a Pod from deploy/publish gives a new Service its record and its Event, and removes the record again", async () => {
  const [host, port] = [await addressTowardsNode(), await freePort()];
  const bind = await startBind({
    zones: { "example.org": [FOREIGN] },
    options: `listen-on port ${port} { ${host}; };`,
  });
  const resolver = new Resolver();
  resolver.setServers([`127.0.0.1:${bind.port}`]);

  await apply(
    ...kustomizePublish({
      sources: ["service"],
      settings: {
        DRY_RUN: false,
        TXT_OWNER_ID: "e2e",
        PROVIDER: "rfc2136",
        RFC2136_HOST: host,
        RFC2136_PORT: port,
        RFC2136_ZONE: "example.org",
        RFC2136_AXFR: true,
        RFC2136_TSIG_KEYNAME: "publish",
        RFC2136_TSIG_SECRET_ALG: KEYS.publish,
      },
      secrets: { RFC2136_TSIG_SECRET: SECRET },
      images: kustomizeImages(IMAGE),
    }),
  );
  onTestFinished(async () => {
    await kubectl("delete", "--wait=false", "namespace,clusterrole,clusterrolebinding", NAMESPACE);
  });
  const log = () => kubectl("logs", "-n", NAMESPACE, "deployment/portolan-publish");
  await rolledOut(NAMESPACE, "deployment/portolan-publish");

  const annotations = { "external-dns.kubernetes.io/internal-hostname": NAME };
  const metadata = { namespace: NAMESPACE, name: "published", annotations };
  await apply({ apiVersion: "v1", kind: "Service", metadata, spec: { ports: [{ port: 80 }] } });
  const { spec } = await getJson("-n", NAMESPACE, "service/published");
  await soon(async () => expect(await resolver.resolve4(NAME).catch(log)).toEqual([spec.clusterIP]));
  await soon(async () =>
    expect(await kubectl("describe", "-n", NAMESPACE, "service/published")).toMatch(/Normal +RecordReady .*published/),
  );

  await kubectl("delete", "-n", NAMESPACE, "service/published");
  await soon(async () => expect(await bind.read()).toEqual([FOREIGN]));
  const lines = await log();
  expect(lines).toContain("leading as");
  expect(lines).not.toMatch(/warning|error/i);
  expect(lines).not.toContain(SECRET);
});
