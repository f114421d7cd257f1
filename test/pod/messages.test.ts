import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { DEFAULT_DAEMON, dockerPodSettings, dockerRunSettings } from "../../src/pod/docker.ts";
import { serviceEnvironment } from "../../src/pod/environment.ts";
import { kubeletSettings } from "../../src/pod/kubelet.ts";
import { plainPod } from "../../src/pod/pod.ts";
import { entries, NO_SETTINGS, Notes } from "../../src/pod/settings.ts";
import { printable } from "../../src/text/printable.ts";
import { printableJson } from "../../src/text/printable-json.ts";
import { pod, portolan } from "./support.ts";

describe("control characters", () => {
  const ODD = "a\x1b[1m\x7f\x9b\u202e\u200b\u2028\u{e0041}\r\nz";
  const ESCAPED = "a\\x1b[1m\\x7f\\x9b\\u202e\\u200b\\u2028\\U000e0041\\x0d\\x0az";

  test("are escaped in text, and other characters are not", () => {
    expect(printable(`${ODD} é😀`)).toBe(`${ESCAPED} é😀`);
  });

  test("are escaped in JSON, which keeps its value and its lines", () => {
    const text = printableJson({ [ODD]: ODD }, 2);
    expect(text).toMatch(/^\{\n[ -~]+\n\}$/);
    expect(JSON.parse(text)).toEqual({ [ODD]: ODD });
  });

  test.concurrent.for([
    ["a value", ["env", "-n", ODD]],
    ["an option of a nested command", ["operator", "import", `--${ODD}`]],
    ["a flag of the server", ["-dns.port", ODD]],
    ["a file's name", ["-conf", ODD]],
  ])("are escaped in the error for %s", async ([, args], { expect }) => {
    const { stderr } = await portolan(args);
    expect(stderr).toContain(ESCAPED);
    expect(stderr).toMatch(/^[ -~\n]+$/);
  });

  test("leave a suggestion its own line", async () => {
    expect((await portolan("env --podd")).stderr).toBe("error: unknown option '--podd'\n(Did you mean --pod?)\n");
  });

  test("are escaped in a command's JSON", async () => {
    const files = { "pod.json": pod({ dnsConfig: { options: [{ name: ODD }] } }) };
    const { stdout, json } = await portolan("resolv-conf -f pod.json -o json", files);
    expect(stdout).toMatch(/^[ -~\n]+$/);
    expect(json().options).toEqual([ODD]);
  });
});

test("npm start blames its own argument, and no flag", async () => {
  const program = fileURLToPath(new URL("../../scripts/start.js", import.meta.url));
  const { status, stdout, stderr } = await portolan("99999", {}, { program });
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(/^npm start takes only a port/);
  expect(stderr).not.toContain("dns.port");
});

test.for([
  { count: 100, says: undefined },
  { count: 1000, says: /^the 7000 variables take \d+ KiB; .*some programs fail.*enableServiceLinks: false/ },
  { count: 8000, says: /take 2\.\d MiB; .*fails to start.*enableServiceLinks: false/ },
  { count: 1000, kind: "unallocated", says: /will take about \d+ KiB/ },
  { count: 8000, enableServiceLinks: false, says: undefined },
])("env on the size of $count Services ($kind, links $enableServiceLinks)", (row) => {
  const { count, kind = "addressed", enableServiceLinks = true, says } = row;
  const common = { kind, namespace: "shop", clusterIp: "10.96.0.9", ports: [{ port: 80, protocol: "TCP" }] };
  const services = Array.from({ length: count }, (_, at) => ({ ...common, name: `service-${at}` }));
  const { warnings } = serviceEnvironment({ ...plainPod("shop"), enableServiceLinks }, services);
  expect(warnings.filter((text) => /iB/.test(text))).toEqual(says ? [expect.stringMatching(says)] : []);
  expect(warnings.length).toBeLessThan(4);
});

describe("a nameserver out of a container's reach", () => {
  const fileWith = (server) => ({ name: "node.conf", text: `nameserver ${server}\n` });
  const warningsOf = (work) => {
    const notes = new Notes();
    work(notes);
    return notes.warnings.filter((text) => text.startsWith("nameserver "));
  };
  const expected = (says) => (says ? [expect.stringContaining(says)] : []);

  test.for([
    { server: "127.0.0.53", says: "(node.conf:1) is the Pod's own loopback" },
    { server: "::ffff:127.0.0.1", says: "loopback" },
    { server: "127.000.0.1", says: "loopback" },
    { server: "0.0.0.0", says: "loopback" },
    { server: "fe80::1%eth0", says: "link-local" },
    { server: "dns.example", hostNetwork: true, says: "not an IP address" },
    { server: "127.0.0.53", hostNetwork: true },
    { server: "169.254.20.10" },
  ])("$server for a Pod (hostNetwork $hostNetwork), under each runtime", ({ server, hostNetwork = false, says }) => {
    const spec = { ...plainPod("shop"), dnsPolicy: "Default", hostNetwork };
    const kubelet = { clusterDns: [], clusterDomain: "", nodeFile: fileWith(server) };
    expect(warningsOf((notes) => kubeletSettings(spec, kubelet, notes))).toEqual(expected(says));
    for (const isLegacy of [false, true]) {
      const docker = { isLegacy, daemon: DEFAULT_DAEMON };
      expect(warningsOf((notes) => dockerPodSettings(spec, kubelet, docker, notes))).toEqual(expected(says));
    }
  });

  test.for([
    { network: "bridge", dns: "127.0.0.1", says: "(--dns) is the container's own loopback" },
    { network: "bridge", dns: "2001:db8::53", says: "no IPv6" },
    { network: "bridge", dns: "2001:db8::53", ipv6: true },
    { network: "bridge", search: "corp.example", isLegacy: true, says: "(node.conf:1) is the container's own" },
    { network: "bridge", search: "corp.example" },
    { network: "user-defined", dns: "127.0.0.1", says: "loopback" },
    { network: "user-defined" },
    { network: "host", dns: "127.0.0.1" },
  ])("docker run on $network, with $dns or $search (legacy $isLegacy, IPv6 $ipv6)", (row) => {
    const { network, dns = [], search = [], isLegacy = false, ipv6 = false, says } = row;
    const flags = {
      ...NO_SETTINGS,
      nameservers: entries([dns].flat(), "--dns"),
      searches: entries([search].flat(), ""),
    };
    const docker = { isLegacy, daemon: { ...DEFAULT_DAEMON, ipv6 } };
    const warnings = warningsOf((notes) => dockerRunSettings(fileWith("127.0.0.1"), docker, { network, flags }, notes));
    expect(warnings).toEqual(expected(says));
  });
});
