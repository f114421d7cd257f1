import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { parseManifests } from "../../src/manifests/read.ts";
import { PORTOLAN } from "../support/process.ts";
import { scratchFolder } from "../support/scratch.ts";
import { checkManifests } from "./checking.ts";

function check(args, files = {}, input = "") {
  return spawnSync(process.execPath, [PORTOLAN, "check", ...args.split(" ").filter(Boolean)], {
    cwd: scratchFolder(files).directory,
    input,
    encoding: "utf8",
  });
}

const placeOf = ({ file, line, rule }) => `${file}:${line} ${rule}`;

function report(args, files, input) {
  const { stdout, stderr } = check(`${args} -o json`, files, input);
  expect(stderr).toBe("");
  const { findings, skipped } = JSON.parse(stdout);
  return { findings, skipped, places: findings.map(placeOf) };
}

const corefile = (...lines) => `.:53 {\n${lines.join("\n")}\n}\n`;

/** The first key's text starts on line 6. */
const configMap = (data, name = "coredns") =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}, namespace: kube-system}\ndata:\n${Object.entries(data)
    .map(([key, text]) => `  ${key}: |\n${text.replace(/^(?=.)/gm, "    ")}`)
    .join("")}`;

const deployment = ({ container = "", pod = "" } = {}) => `apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: dns}}
    spec:
      containers:
        - name: dns
          image: registry.example/dns:1
          args: [-conf, /etc/coredns/Corefile]
          ports: [{name: alive, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /health, port: alive}}
          readinessProbe: {httpGet: {path: /ready, port: 8181}}
          volumeMounts: [{name: main, mountPath: /etc/coredns}, {name: more, mountPath: /etc/coredns/more}]
          ${container}
        - name: sidecar
          readinessProbe: {httpGet: {path: /ready, port: 15021}}
          volumeMounts: [{name: main, mountPath: /watched}]
      volumes:
        - {name: main, configMap: {name: coredns}}
        - {name: more, configMap: {name: additions, items: [{key: extra, path: a.override}]}}
      ${pod}
`;

const filesOf = (text, parts, more = {}) => ({
  "cm.yaml": configMap({ Corefile: text }),
  "deploy.yaml": deployment(parts),
  ...more,
});
const inCluster = (...parts) => report("-f .", filesOf(...parts));

/** The places that `inCluster` gives, without the cost of a process. */
async function placesInCluster(...parts) {
  const manifests = Object.entries(filesOf(...parts)).flatMap(([file, text]) => parseManifests(text, file));
  return (await checkManifests(manifests)).findings.map(placeOf);
}

describe("the command", () => {
  const WARNED = { Corefile: corefile("forward . tls://192.0.2.1") };

  test("lists the files of a lone Corefile, and does not read them", () => {
    expect(report("", { Corefile: corefile("file db example.org"), db: "no zone" })).toMatchObject({
      findings: [],
      skipped: [expect.stringMatching(/portolan-\w+\/db,/)],
    });
  });

  test("prints place, rule, effect and fix", () => {
    expect(check("", WARNED).stdout).toMatch(
      /^Corefile:2: warning \[tls-no-servername\]: the certificate .*\n {2}fix: add "tls_servername.*\nChecked 1 Corefile: 1 warning\.\n$/,
    );
  });

  test.for([
    { args: "--strict", files: { Corefile: corefile("whoami") }, status: 0 },
    { args: "-conf Corefile", files: WARNED, status: 0 },
    { args: "--conf=Corefile --strict", files: WARNED, status: 1 },
    { args: "-conf=a", files: { a: corefile("geoip") }, status: 1 },
  ])("check $args exits with $status", ({ args, files, status }) => {
    expect(check(args, files)).toMatchObject({ status, stderr: "" });
  });

  test.for([
    ["-conf absent", "cannot read absent: no such file"],
    ["-f -", "nothing to check"],
    ["-f bad.yaml", "bad.yaml:2: not valid YAML"],
    ["-conf stdin -f -", "both read standard input"],
    ["--resolv-conf absent", "cannot read absent"],
  ])("check %s fails in one line", ([args, message]) => {
    const { status, stderr } = check(args, { ...WARNED, "bad.yaml": "kind: Pod\nspec: a: b\n" });
    expect(status).toBe(1);
    expect(stderr.trimEnd().split("\n")).toEqual([expect.stringContaining(message)]);
  });

  test("names the imported file, and says what it could not see", () => {
    const { places, skipped } = report("-conf dns/Corefile", {
      "dns/Corefile": corefile("errors", "import custom/*.override", "import /pod/only.conf", "bind {$NO_SUCH_IP}"),
      "dns/custom/a.override": "\uFEFF# mine\r\nerrors\r\n",
    });
    expect(places).toEqual(["dns/custom/a.override:2 duplicate-plugin"]);
    expect(skipped).toEqual([expect.stringContaining("/pod/only.conf"), expect.stringContaining("NO_SUCH_IP")]);
  });

  test("follows the resolv.conf that it is given, and the port", () => {
    const files = { Corefile: ". {\nforward . /etc/resolv.conf\n}\n", stub: "nameserver 127.0.0.53\n" };
    expect(report("--resolv-conf stub", files).places).toEqual(["Corefile:2 forward-loop"]);
    expect(report("--resolv-conf stub -dns.port 1053", files).places).toEqual([]);
  });
});

describe("manifests", () => {
  test("gives the lines of the manifest, in messages too", () => {
    const { places, findings } = report(
      "-f -",
      {},
      `# one\n---\n${configMap({ Corefile: corefile("errors", "errors") })}`,
    );
    expect(places).toEqual(["standard input:10 duplicate-plugin"]);
    expect(findings[0].fix).toContain("standard input:9");
  });

  test("reads a JSON list, where a Corefile is one line", () => {
    const items = parseAllDocuments(`${configMap({ Corefile: corefile("health", "redy") })}---\n${deployment()}`);
    const { findings } = report("-f -", {}, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    expect(findings.map(({ rule }) => rule)).toEqual(["syntax", "probe-unserved"]);
    expect(findings[0].problem).toContain("(line 3 of Corefile)");
  });

  test("imports from the ConfigMaps that the Pod mounts", () => {
    const more = { "more.yaml": configMap({ extra: "ready\n", ignored: "nonsense\n" }, "additions") };
    expect(inCluster(corefile("health", "import more/*.override"), {}, more).places).toEqual([]);
    expect(inCluster(corefile("health", "ready", "import more/*"), {}, more).places).toEqual([
      "more.yaml:6 duplicate-plugin",
    ]);
  });

  test("a missing import is an error only if its whole volume is known", () => {
    expect(inCluster(corefile("import absent.conf")).places).toEqual(["cm.yaml:7 syntax"]);
    expect(inCluster(corefile("import more/a.override")).places).toEqual([]);
  });

  test("without a workload, finds coredns-custom in its usual place", () => {
    const { places } = report("-f a.yaml b.yaml", {
      "a.yaml": configMap({ Corefile: `${corefile("whoami")}import /etc/coredns/custom/*.server\n` }),
      "b.yaml": configMap({ "mine.server": corefile("whoami") }, "coredns-custom"),
    });
    expect(places).toEqual(["b.yaml:6 duplicate-zone"]);
  });

  test.for([
    ["[{name: UP, value: 192.0.2.1}]", []],
    ["[{name: UP, value: 127.0.0.1}]", ["cm.yaml:9 forward-loop"]],
    ["[{name: UP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]", []],
    ["[]", ["cm.yaml:9 syntax"]],
  ])("takes variables from env: %s", async ([env, expected]) => {
    expect(await placesInCluster(corefile("health", "ready", "forward . {$UP}"), { container: `env: ${env}` })).toEqual(
      expected,
    );
  });

  test.for([
    ["dns", ["cm.yaml:9 forward-loop"]],
    ["other", []],
  ])("knows whether a Service that selects %s leads back", async ([app, expected]) => {
    const service = `{apiVersion: v1, kind: Service, metadata: {name: dns}, spec: {clusterIP: 10.96.0.10, selector: {app: ${app}}}}`;
    expect(
      await placesInCluster(corefile("health", "ready", "forward . 10.96.0.10"), {}, { "s.yaml": service }),
    ).toEqual(expected);
  });

  test.for([
    { lines: ["health", "ready"], expected: [] },
    { lines: ["health 0.0.0.0:8080", "ready :8181"], expected: [] },
    { lines: ["health"], expected: ["deploy.yaml:14 probe-unserved"] },
    { lines: ["health :8081", "ready"], expected: ["deploy.yaml:13 probe-unserved"] },
    { lines: ["health localhost:8080", "ready"], expected: ["deploy.yaml:13 probe-unserved"] },
  ])("probe-unserved: $lines", async ({ lines, expected }) => {
    expect(await placesInCluster(corefile(...lines))).toEqual(expected);
  });

  test.for([
    { lameduck: "29s", pod: "", expected: [] },
    { lameduck: "30s", pod: "", expected: ["cm.yaml:9 lameduck-over-grace"] },
    { lameduck: "1m", pod: "terminationGracePeriodSeconds: 61", expected: [] },
    { lameduck: "5s", pod: "terminationGracePeriodSeconds: 5", expected: ["cm.yaml:9 lameduck-over-grace"] },
  ])("lameduck-over-grace: $lameduck with $pod", async ({ lameduck, pod, expected }) => {
    expect(await placesInCluster(corefile("ready", "health {", `lameduck ${lameduck}`, "}"), { pod })).toEqual(
      expected,
    );
  });

  test("checks a Corefile on disk against the Deployment", () => {
    const files = { new: corefile("health"), "deploy.yaml": deployment() };
    expect(report("-conf new -f deploy.yaml", files).places).toEqual(["deploy.yaml:14 probe-unserved"]);
    expect(report("-f deploy.yaml", files)).toMatchObject({
      places: [],
      skipped: [expect.stringContaining("ConfigMap")],
    });
  });
});
