// Without --new: Portolan inside the command, against a real server that stands for the cluster's.
import { afterAll, beforeAll, expect, test } from "vitest";
import { describeWithApiServer, startApiServer } from "../support/api-server.ts";
import { asManifests, externalName, namespace, service, slice } from "../support/cluster.ts";
import { startPortolan } from "../support/process.ts";
import { scratchFolder } from "../support/scratch.ts";
import { startUpstream } from "../support/upstream.ts";
import { compared, coreDnsConfigMap } from "./support.ts";

const ZONE = "@ 60 IN SOA ns admin 1 2 3 4 5\nwww 60 IN A 192.0.2.80\n";
const answering = (last) =>
  startUpstream(({ name, type }) => ({ answer: type === "A" ? [`${name} 60 IN A 192.0.2.${last}`] : [] }));

test("it runs on the ConfigMap's files, and says which differences come from where it runs", async () => {
  const [nodeResolver, stubThere, stubHere] = [await answering(1), await answering(2), await answering(3)];
  const objects = [service("web", "10.96.0.5"), externalName("pay", "pay.example.com")];
  const corefile = ({ port, source = "", hosts = "", upstream, stub, folder, secret }) => `
    .:${port} {
      kubernetes cluster.local in-addr.arpa {
        ${source}
        fallthrough in-addr.arpa
      }
      hosts ${folder}/NodeHosts {
        ${hosts}
        fallthrough
      }
      forward . ${upstream}
    }
    stub.test:${port} {
      forward . ${stub.address}
    }
    corp.test:${port} {
      file ${folder}/db.corp
    }
    secret.test:${port} {
      file ${secret}
    }`;
  const files = { NodeHosts: "192.0.2.10 node-1\n", "db.corp": ZONE };
  const there = { port: "{$PORT}", source: "manifests all.json", hosts: "192.0.2.11 planted.test", folder: "." };
  const old = await startPortolan(
    corefile({ ...there, upstream: nodeResolver.address, stub: stubThere, secret: "db.corp" }),
    {
      files: { ...files, "all.json": asManifests([...objects, service("extra", "10.96.0.6")]) },
    },
  );
  const here = {
    port: 53,
    upstream: "/etc/resolv.conf",
    stub: stubHere,
    folder: "/etc/coredns",
    secret: "/etc/secret/db",
  };
  const { labels, passed } = await compared(old, undefined, {
    objects: [...objects, coreDnsConfigMap({ Corefile: corefile(here), ...files })],
    replay: "example.com\nplanted.test\n10.96.0.6\nextra.shop.svc.cluster.local\n",
  });
  // Whether these differ depends on the addresses that this machine has.
  const { "cluster.local. NS": nameServers = "zone-name-servers", ...others } = labels;
  expect(nameServers).toBe("zone-name-servers");
  expect(others).toEqual({
    "example.com. A": "upstream-not-asked",
    "pay.shop.svc.cluster.local. A": "upstream-not-asked",
    "stub.test. A": "upstream-from-here",
    "portolan-compare.stub.test. A": "upstream-from-here",
    ...Object.fromEntries(
      [
        "secret.test. SOA",
        "secret.test. A",
        "secret.test. AAAA",
        "portolan-compare.secret.test. A",
        "portolan-compare.secret.test. AAAA",
      ].map((question) => [question, "mounted-file"]),
    ),
    // We would forward these, but the old server has them itself.
    "planted.test. A": null,
    "6.0.96.10.in-addr.arpa. PTR": null,
    "extra.shop.svc.cluster.local. A": null,
  });
  expect(passed).toBe(false);
});

test("inline hosts, a lost refusal and a lost entry are not put down to where it runs", async () => {
  const upstream = await answering(1);
  const block = (lines) => `. {\n${lines}\nforward . ${upstream.address}\n}`;
  const hosts = (entries) => `hosts {\n${entries}\nfallthrough\n}`;
  const old = await startPortolan(
    `acl private.test {\nblock\n}\n${hosts("192.0.2.7 db.test lost.test")}\nforward . ${upstream.address}`,
  );
  const replay = "db.test\nlost.test\nprivate.test";
  const unexpected = { "db.test. A": null, "lost.test. A": null, "private.test. A": null };
  const objects = [coreDnsConfigMap({ Corefile: block(hosts("192.0.2.8 db.test")) })];
  expect((await compared(old, undefined, { objects, replay })).labels).toMatchObject(unexpected);
  const conf = ". {\nforward . 127.0.0.1:1\n}";
  expect((await compared(old, undefined, { conf, replay })).labels).toMatchObject(unexpected);
});

test("beside the old server, another upstream's answer is a difference of the Corefiles", async () => {
  const conf = `. {\nforward . ${(await answering(2)).address}\n}`;
  const { labels } = await compared(await answering(1), undefined, { conf, replay: "a.test" });
  expect(labels["a.test. A"]).toBeNull();
});

test.for(["dns.consul.svc.cluster.local", "/etc//resolv.conf"])(
  "forward . %s would need this machine's resolver, and is not asked",
  async (upstream) => {
    const conf = `. {\nforward . ${upstream}\n}`;
    const { labels } = await compared(await answering(1), undefined, { conf, replay: "a.test" });
    expect(labels["a.test. A"]).toBe("upstream-not-asked");
  },
);

test("a Corefile that Portolan cannot run is refused at the line of its ConfigMap, with no made-up path", async () => {
  const old = await startUpstream();
  const manifest = (line) =>
    `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: coredns }\ndata:\n  db: "@ IN A x"\n  Corefile: |\n    corp.test {\n      ${line}\n    }\n`;
  const run = (line) => compared(old, undefined, { filename: [scratchFolder().write("map.yaml", manifest(line))] });
  await expect(run("route53 corp.test.:Z1")).rejects.toThrow(/map\.yaml:8: .*route53/);
  await expect(run("file /etc/coredns/db")).rejects.toThrow(/^\S*map\.yaml:\d+: (?!.*portolan-\w+\/etc)/);
  await expect(compared(old, undefined)).rejects.toThrow(
    /found no Corefile to run: .*add its ConfigMap to -f, or give -conf or --new/,
  );
  expect(old.queries).toEqual([]);
});

describeWithApiServer("on a live cluster", () => {
  const live = {};
  beforeAll(async () => {
    live.api = await startApiServer();
    const Corefile = ".:53 {\n kubernetes cluster.local in-addr.arpa {\n  snapshot /nowhere/snapshot\n }\n}\n";
    await live.api.apply(
      namespace("shop"),
      service("web", "10.96.0.5"),
      slice("web", ["10.244.0.7"]),
      coreDnsConfigMap({ Corefile }),
    );
  });
  afterAll(() => live.api?.close());

  test("it takes the cluster's Corefile, and follows a change that comes while it asks", async () => {
    const { api } = live;
    const real = await startPortolan(`kubernetes cluster.local in-addr.arpa {\nkubeconfig ${api.kubeconfig}\n}`);
    let change = null;
    // In front of the real one, so that the cluster changes once both servers have started.
    const old = await startUpstream(async ({ name, type }) => {
      change ??= api.apply(slice("web", ["10.244.0.8"]));
      await change;
      const { rcode, answer, authority, additional } = await real.ask(`${name} ${type}`);
      return { rcode, answer, authority, additional, flags: 0x8500 };
    });
    const { asked, labels } = await compared(old, undefined, { kubeconfig: api.kubeconfig });
    expect(old.queries.map(({ name }) => name)).toContain("10-244-0-7.web.shop.svc.cluster.local.");
    expect(asked).toBeGreaterThan(30);
    expect(Object.values(labels).filter((label) => label !== "zone-name-servers")).toEqual([]);
  });

  test("a Service that cannot be asked is named", async () => {
    const through = (service, port) =>
      compared({ port: 1 }, undefined, { kubeconfig: live.api.kubeconfig, old: { service, namespace: "shop", port } });
    await expect(through("absent", 53)).rejects.toThrow(/absent.*not found/);
    await expect(through("web", 53)).rejects.toThrow("Service shop/web has no port 53; write svc/web:PORT");
    await expect(through("web", 80)).rejects.toThrow("Service shop/web has no ready Pod to ask");
  });
});

test("it leaves out what etcd, a primary or a Secret has, and asks for no password", async () => {
  const old = await startUpstream(({ name, type }) => ({
    answer: type === "DNSKEY" ? [`${name} 60 IN DNSKEY 257 3 15 AAAA`] : [`${name} 60 IN A 192.0.2.1`],
  }));
  const unasked = await answering(2);
  const conf = `.:53 {
    cache
    etcd sky.test {
      endpoint ${unasked.address}
      credentials root pass.word
    }
    secondary copy.test {
      transfer from ${unasked.address}
    }
    dnssec signed.test {
      key file /keys/K
    }
  }`;
  const { labels } = await compared(old, undefined, { conf, replay: "signed.test DNSKEY" });
  const labelsIn = (zone) => new Set(Object.keys(labels).flatMap((key) => (key.includes(zone) ? labels[key] : [])));
  expect([labelsIn("sky.test"), labelsIn("copy.test")]).toEqual(Array(2).fill(new Set(["remote-zone"])));
  expect([labels["signed.test. DNSKEY"], labelsIn("pass.word").size, unasked.queries]).toEqual(["mounted-file", 0, []]);
});
