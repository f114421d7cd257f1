import { expect, test } from "vitest";
import { parseCorefile } from "../../src/corefile/parse.ts";
import { BUILT_IN_PLUGINS } from "../../src/plugins/index.ts";
import { thisHost } from "../../src/server/host.ts";
import { planCorefile } from "../../src/server/plan.ts";
import { asManifests, resolve, service } from "../support/cluster.ts";
import { startPortolan } from "../support/process.ts";
import { freePort } from "../support/scratch.ts";
import { startUpstream } from "../support/upstream.ts";
import { describeWithHelm, EVERYTHING, render } from "./chart.ts";

const SNAPSHOT = "snapshot /var/lib/portolan/snapshot";
const answering = (address) => startUpstream(({ name }) => ({ answer: [`${name} 60 IN A ${address}`] }));

/**
 * Runs the real server on the chart's files and arguments, with free ports for the Pod's, and a file for the cluster.
 * `valuesFor` gets the addresses of two upstreams, which answer 192.0.2.1 and 192.0.2.2.
 */
async function serve(valuesFor) {
  const [outside, one, two] = await Promise.all(["192.0.2.53", "192.0.2.1", "192.0.2.2"].map(answering));
  const { ConfigMap, container } = render({ upstreams: [outside.address], ...valuesFor(one.address, two.address) });
  const ports = { 53: await freePort(), 5353: await freePort() };
  const moved = (text) => text.replace(/(?<=:|^)(53|5353)\b/g, (port) => ports[port]);
  const { Corefile, ...files } = Object.fromEntries(
    Object.entries(ConfigMap.data).map(([name, text]) => [name, moved(text)]),
  );
  const corefile = Corefile.replace(SNAPSHOT, "manifests cluster.json")
    .replace(/^ *(health|ready)\b/gm, (line, name) => `${line} 127.0.0.1:{$${name.toUpperCase()}_PORT}`)
    .replaceAll("prometheus :9153", "prometheus 127.0.0.1:{$METRICS_PORT}");
  const server = await startPortolan(corefile, {
    args: ["-dns.port", `${ports[53]}`, ...container.args.slice(2).map(moved)],
    files: { ...files, "cluster.json": asManifests([service("web", "10.96.0.5")]) },
  });
  const port = ports[container.ports[0].containerPort];
  /** Expects these addresses, and that the default upstream was asked for no name but those that it answered. */
  return async (expected) => {
    const names = Object.keys(expected);
    const answers = await Promise.all(names.map(async (name) => [name, await resolve(server, name, { port })]));
    expect(Object.fromEntries(answers.map(([name, answer]) => [name, answer.replace("NOERROR ", "")]))).toEqual(
      expected,
    );
    const asked = outside.queries.filter(({ type }) => type !== "HINFO").map(({ name }) => name.slice(0, -1));
    expect(asked.sort()).toEqual(names.filter((name) => expected[name] === "192.0.2.53").sort());
  };
}

describeWithHelm("the chart's Corefile", () => {
  test.for([{}, EVERYTHING])("serves the HTTP ports of its Pod (%#)", async (values) => {
    const { corefile, container } = render(values);
    const settings = { plugins: BUILT_IN_PLUGINS, host: thisHost(), dnsPort: 53 };
    const { errors, warnings, blocks } = await planCorefile(parseCorefile(corefile, "Corefile"), settings);
    expect([...errors, ...warnings]).toEqual([]);
    const portOf = (name) => blocks[0].plugins.find(({ plugin }) => plugin.name === name).options.address.port;
    expect(container).toMatchObject({
      ports: [{}, {}, { containerPort: portOf("prometheus") }],
      readinessProbe: { httpGet: { port: portOf("ready") } },
      livenessProbe: { httpGet: { port: portOf("health") } },
    });
  });

  test("carries the values, and has files beside it as they are", () => {
    const { Corefile, ...files } = render(EVERYTHING).ConfigMap.data;
    expect(files).toEqual(EVERYTHING.extraFiles);
    const oneLine = Corefile.replace(/\s*\n\s*/g, "; ");
    for (const part of [
      "kubernetes k8s.example in-addr.arpa ip6.arpa {; pods verified; isolate example.com/tenant; " +
        "isolate_shared kube-system infra; isolate_trusted 192.0.2.0/24 2001:db8::/32 192.0.2.8; fallthrough",
      "lameduck 25s",
      "forward . 192.0.2.1 [2001:db8::1]:5300 {; expire 20s; failfast_all_unhealthy_upstreams; failover SERVFAIL REFUSED; " +
        "health_check 1s; max_concurrent 2000000; max_fails 0; policy sequential; prefer_udp; read_timeout 1.5s; }",
      "forward safe.lab.example tls://192.0.2.5 {; tls_servername dns.example; }",
      "cache 2000000 {; success 2000000; denial 5000; disable success lab.example; disable denial .; servfail 0; " +
        "prefetch 10; keepttl; serve_stale 1h verify; }",
      "log {; class error; }",
    ]) {
      expect(oneLine).toContain(part);
    }
  });

  test("is the same with and without replaces, and restarts no Pod when it changes", () => {
    expect(render({ ...EVERYTHING, replaces: "" }).ConfigMap).toEqual(render(EVERYTHING).ConfigMap);
    expect(render({ stubDomains: { a: ["192.0.2.1"] }, extraFiles: { a: "b" } }).Deployment).toEqual(
      render().Deployment,
    );
  });

  test.for(["", "kube-dns"])("reaches blocks on 53, on 5353 and with no port (replaces: %j)", async (replaces) => {
    const expectAnswers = await serve((one) => ({
      replaces,
      extraServerBlocks: `${["a.example:53", "b.example:5353", "c.example"].map((key) => `${key} {\nforward . ${one}\n}\n`).join("")}import *.server`,
      extraFiles: { "d.server": `dns://d.example:53 {\nforward . ${one}\n}` },
    }));
    const stubs = Object.fromEntries([..."abcd"].map((zone) => [`www.${zone}.example`, "192.0.2.1"]));
    await expectAnswers({ ...stubs, "www.example": "192.0.2.53", "web.shop.svc.cluster.local": "10.96.0.5" });
  });

  test.for(["", "kube-dns"])("may be the user's own, on port 53 (replaces: %j)", async (replaces) => {
    const expectAnswers = await serve((one, two) => ({
      replaces,
      corefile: `.:53 {\n  kubernetes cluster.local\n  forward . ${one}\n}`,
      extraServerBlocks: `corp.example {\n  forward . ${two}\n}`,
    }));
    await expectAnswers({
      "web.shop.svc.cluster.local": "10.96.0.5",
      "a.example": "192.0.2.1",
      "a.corp.example": "192.0.2.2",
    });
  });

  const WAYS = {
    stubDomains: (zone, upstream) => ({ stubDomains: { [zone]: [upstream] } }),
    extraDirectives: (zone, upstream) => ({ extraDirectives: `forward ${zone} ${upstream}\n` }),
    extraServerBlocks: (zone, upstream) => ({ extraServerBlocks: `${zone}:53 {\n  forward . ${upstream}\n}\n` }),
  };
  function together(...parts) {
    const all = (field) => parts.map((part) => part[field]);
    return {
      stubDomains: Object.assign({}, ...all("stubDomains")),
      extraDirectives: all("extraDirectives").join(""),
      extraServerBlocks: all("extraServerBlocks").join(""),
    };
  }
  const ways = Object.keys(WAYS);
  const pairs = ways.flatMap((outer) => ways.map((inner) => ({ outer, inner })));

  test.for(pairs)("passes by no stub domain of $inner below one of $outer", async ({ outer, inner }) => {
    const expectAnswers = await serve((one, two) =>
      together(WAYS[inner]("z.corp.example", two), WAYS[outer]("corp.example", one)),
    );
    await expectAnswers({
      "a.corp.example": "192.0.2.1",
      "a.z.corp.example": "192.0.2.2",
      "a.example": "192.0.2.53",
    });
  });

  test.for(pairs)("passes by no CIDR of $inner within one of $outer", async ({ outer, inner }) => {
    const expectAnswers = await serve((one, two) =>
      together(WAYS[inner]("172.21.7.0/24", two), WAYS[outer]("172.21.0.0/16", one)),
    );
    await expectAnswers({
      "1.3.21.172.in-addr.arpa": "192.0.2.1",
      "1.7.21.172.in-addr.arpa": "192.0.2.2",
      "1.0.32.172.in-addr.arpa": "192.0.2.53",
    });
  });

  test("gives a CIDR that ends within an octet all of its zones", async () => {
    const expectAnswers = await serve((one, two) =>
      together(WAYS.stubDomains("172.21.7.0/22", two), WAYS.extraServerBlocks("172.16.0.0/12", one)),
    );
    await expectAnswers({
      "1.3.21.172.in-addr.arpa": "192.0.2.1",
      "1.4.21.172.in-addr.arpa": "192.0.2.2",
      "1.7.21.172.in-addr.arpa": "192.0.2.2",
      "1.8.21.172.in-addr.arpa": "192.0.2.1",
    });
  });

  test("has no stub domain that a later file has set to null", () => {
    expect(render({ stubDomains: { a: null } }).corefile).toBe(render().corefile);
  });

  test.for(ways)("keeps cluster names and static hosts from a stub domain of %s that covers them", async (way) => {
    const expectAnswers = await serve((one, two) => ({
      ...together(WAYS[way]("lab.cluster.local", two), WAYS[way]("LOCAL.", one)),
      hosts: [
        { ip: "192.0.2.9", hostnames: ["Git.local", "lab.cluster.local", "git.example"] },
        { ip: "2001:db8::9", hostnames: ["git.local."] },
      ],
    }));
    await expectAnswers({
      "web.shop.svc.cluster.local": "10.96.0.5",
      "none.shop.svc.cluster.local": "NXDOMAIN",
      "printer.local": "192.0.2.1",
      "git.local": "192.0.2.9",
      "git.local AAAA": "2001:db8::9",
      "below.git.local": "192.0.2.1",
      "git.example": "192.0.2.9",
      "lab.cluster.local": "192.0.2.9",
      "a.lab.cluster.local": "192.0.2.2",
    });
  });

  test("keeps cluster names from an imported block that covers them", async () => {
    const expectAnswers = await serve((one) => ({
      extraServerBlocks: "import ./a.server",
      extraFiles: { "a.server": `other, local {\nforward . ${one}\n}` },
    }));
    await expectAnswers({ "web.shop.svc.cluster.local": "10.96.0.5", "printer.local": "192.0.2.1" });
  });

  test("reaches a view of the root zone, which takes no cluster name or stub domain", async () => {
    const expectAnswers = await serve((one, two) => ({
      stubDomains: { "lab.example": [two] },
      extraServerBlocks: `.:53 {\nview corp {\nexpr name() != 'www.example.'\n}\nforward . ${one}\n}`,
    }));
    await expectAnswers({
      "corp.example": "192.0.2.1",
      "www.example": "192.0.2.53",
      "a.lab.example": "192.0.2.2",
      "web.shop.svc.cluster.local": "10.96.0.5",
    });
  });

  test("takes text with a BOM, CRLF, tabs, and braces in comments and quotes", async () => {
    const expectAnswers = await serve((one, two) => ({
      extraDirectives: `\uFEFF\tforward\ta.example ${one} # } "\r\nlog . "} {name} \\" #" {\r\n\tclass error\r\n}\r\n`,
      extraServerBlocks: `\uFEFFb.example {\r\n\tforward . ${two}\r\n} # {\r\nimport c`,
      extraFiles: { c: `\uFEFFc.example {\r\n\tforward . ${two}\r\n}` },
    }));
    await expectAnswers({ "a.example": "192.0.2.1", "b.example": "192.0.2.2", "c.example": "192.0.2.2" });
  });

  test.for([
    ["kubernetes a {\n\tttl 5\n}", `kubernetes a {\n    ${SNAPSHOT}\n\tttl 5\n}`],
    ["\tkubernetes {$A} { # b\n\t}", `\tkubernetes {$A} { # b\n\t    ${SNAPSHOT}\n\t}`],
    ["kubernetes a # b {", `kubernetes a { # b {\n    ${SNAPSHOT}\n}`],
    ["kubernetes", `kubernetes {\n    ${SNAPSHOT}\n}`],
    ["health"],
    ["kubernetes a {\nsnapshot /mine\n}"],
    ["kubernetes a {\nmanifests /mine\n}"],
    ["kubernetes a {\nimport options\n}"],
    ["kubernetes a\n}\nb {\nkubernetes b"],
    ['kubernetes a\nlog . "\nkubernetes b\n"'],
  ])("of the user's gets the snapshot only where that is safe: %j", ([body, expected = body]) => {
    const values = { corefile: `. {\n${body}\n}\n`, extraFiles: { options: "snapshot /mine" } };
    expect(render(values).corefile).toBe(`. {\n${expected}\n}\n`);
  });
});
