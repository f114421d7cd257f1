// Every road by which an answer that depends on the cluster could come to rest in a cache.
import { expect, test, vi } from "vitest";
import { asManifests, externalName, namespace, pod, resolve, service } from "../../support/cluster.ts";
import { serve } from "../../support/serve.ts";
import { startUpstream } from "../../support/upstream.ts";

const WEB = "web.shop.svc.cluster.local.";
const POD = { from: "127.0.0.7" };
const PATIENT = { timeout: 10_000 };
const SOA = "test. 60 IN SOA ns.test. admin.test. 1 2 3 4 60";

const kubernetes = (options = "", file = "m") =>
  `kubernetes cluster.local in-addr.arpa {\nmanifests ${file}\npods verified\n${options}\n}`;
const ALIAS = `template IN A alias.test {\nanswer "alias.test. 60 IN CNAME ${WEB}"\n}`;
const zoneFile = (serial, data) => `test. 60 SOA ns admin ${serial} 2 3 4 60\nalias 60 ${data}\n`;

/** Without `last`, the Service does not exist. */
function cluster(last) {
  const always = [namespace("shop"), pod("client.lab", POD.from), externalName("other", WEB)];
  const web = () => service("web", `10.96.0.${last}`, { externalIPs: [`198.51.100.${last}`] });
  return asManifests(last ? [...always, web()] : always);
}

async function outside(reply = { rcode: "NXDOMAIN", authority: [SOA] }) {
  const upstream = await startUpstream(() => reply);
  return `forward . ${upstream.address}\ncache 30`;
}

async function change(server, text) {
  const reads = () => server.log.filter((line) => line.includes("read the manifests")).length;
  const before = reads();
  server.write("m", text);
  await expect.poll(reads, PATIENT).toBeGreaterThan(before);
}

test.for(["", "fallthrough"])("with %j, each road shows a change on the first query", async (fallthrough) => {
  const rest = await outside();
  const server = await serve(
    `. {
      rewrite name exact renamed.example ${WEB}
      rewrite cname exact old.example. ${WEB}
      autopath @kubernetes
      dns64 {\nallow_ipv4\n}
      template IN A retargeted.example {\nanswer "retargeted.example. 60 IN CNAME old.example."\n}
      template IN A templated.example {\nanswer "templated.example. 60 IN CNAME ${WEB}"\n}
      k8s_external out {\n${fallthrough}\n}
      ${kubernetes(fallthrough)}
      ${rest}
    }
    test {\nfile zone\ncache 30\n}`,
    { files: { m: cluster(), zone: zoneFile(1, `CNAME ${WEB}`) } },
  );
  const roads = {
    "renamed.example A": "10.96.0.",
    "retargeted.example A": "10.96.0.",
    "templated.example A": "10.96.0.",
    "alias.test A": "10.96.0.",
    "other.shop.svc.cluster.local A": "10.96.0.",
    "web.shop.lab.svc.cluster.local A": "10.96.0.",
    "web.shop.out A": "198.51.100.",
    [`${WEB} AAAA`]: "64:ff9b::a60:",
  };
  for (const last of [undefined, 1, 2, undefined]) {
    await change(server, cluster(last));
    for (const [question, prefix] of Object.entries(roads)) {
      const addresses = (await resolve(server, question, POD)).split(" ").filter((word) => word.startsWith(prefix));
      expect(addresses, question).toEqual(last ? [prefix + last] : []);
    }
    expect(await resolve(server, "1.0.96.10.in-addr.arpa PTR")).toBe(last === 1 ? `NOERROR ${WEB}` : "NXDOMAIN");
  }
});

test.for([
  ["begins to serve the cluster", ""],
  ["follows another source", kubernetes("fallthrough", "old")],
])("a reload after which another block %s is seen through an alias", async ([, before]) => {
  const rest = await outside({ answer: [`${WEB} 60 IN A 192.0.2.1`] });
  const corefile = (plugin) => `test. {\n${ALIAS}\ncache 30\n}\n. {\n${plugin}\n${rest}\n}`;
  const server = await serve(corefile(before), { files: { old: cluster(), m: cluster(1) } });
  expect(await resolve(server, "alias.test A")).toBe(`NOERROR 192.0.2.1 ${WEB}`);
  await server.reload(corefile(kubernetes()));
  expect(await resolve(server, "alias.test A")).toBe(`NOERROR 10.96.0.1 ${WEB}`);
});

test("a stale entry ends once its name leads into the cluster", async ({ onTestFinished }) => {
  const corefile = `file zone test {\nreload 50ms\n}\n${kubernetes()}\ncache 30 {\nserve_stale\n}`;
  const server = await serve(corefile, { files: { m: cluster(1), zone: zoneFile(1, "A 192.0.2.1") } });
  expect(await resolve(server, "alias.test A")).toBe("NOERROR 192.0.2.1");
  server.write("zone", zoneFile(2, `CNAME ${WEB}`));
  await expect.poll(() => server.log.join(), PATIENT).toContain("with 2 SOA serial");
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + 60_000);
  onTestFinished(() => clock.mockRestore());
  await expect.poll(() => resolve(server, "alias.test A"), PATIENT).toBe(`NOERROR 10.96.0.1 ${WEB}`);
});

test("a template that describes the Pod that asks follows that Pod", async () => {
  const answer = String.raw`"team.test. 60 IN TXT team={{ .Meta \"kubernetes/client-label/team\" }}"`;
  const corefile = `metadata\ntemplate IN TXT test {\nanswer ${answer}\n}\n${kubernetes()}\ncache 30`;
  const server = await serve(corefile, { files: { m: asManifests([namespace("shop")]) } });
  expect(await resolve(server, "team.test TXT", POD)).toBe('NOERROR "team="');
  for (const team of ["red", "blue"]) {
    await change(server, asManifests([pod("client", POD.from, { team })]));
    expect(await resolve(server, "team.test TXT", POD)).toBe(`NOERROR "team=${team}"`);
  }
});
