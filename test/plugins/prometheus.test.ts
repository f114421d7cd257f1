import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { get as getHttps } from "node:https";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeWith } from "../support/programs.ts";
import { scratchFolder } from "../support/scratch.ts";
import { serveScripted } from "../support/scripted.ts";
import { metricIn } from "../support/setting.ts";

const PROMETHEUS = "prometheus 127.0.0.1:{$METRICS_PORT}";

async function serve(corefile = `test. {\n${PROMETHEUS}\nerrors\nscripted\n}`, options = {}) {
  const server = await serveScripted(corefile, options);
  return { ...server, scrape: async () => (await server.get("METRICS_PORT", "/metrics")).body };
}

test("counts queries under CoreDNS's names and labels", async () => {
  const { ask, scrape, port } = await serve();
  await ask("a.test");
  await ask("a.test");
  await ask("a.test SRV", { tcp: true, dnssecOk: true });
  await ask("a.test CAA");
  await ask("a.test TYPE200");
  const route = `view="",zone="test."`;
  const server = `server="dns://:${port}"`;
  expect((await scrape()).split("\n")).toEqual(
    expect.arrayContaining([
      `coredns_dns_requests_total{family="1",proto="udp",${server},type="A",${route}} 2`,
      `coredns_dns_requests_total{family="1",proto="tcp",${server},type="SRV",${route}} 1`,
      `coredns_dns_requests_total{family="1",proto="udp",${server},type="other",${route}} 2`,
      `coredns_dns_do_requests_total{${server},${route}} 1`,
      `coredns_dns_responses_total{plugin="scripted",rcode="NOERROR",${server},${route}} 5`,
      `coredns_dns_request_duration_seconds_bucket{${server},${route},le="8.192"} 5`,
      `coredns_dns_request_size_bytes_sum{proto="udp",${server},${route}} ${4 * 24}`,
      `coredns_dns_request_size_bytes_sum{proto="tcp",${server},${route}} 35`,
      `coredns_dns_response_size_bytes_sum{proto="udp",${server},${route}} ${4 * 46}`,
      "coredns_panics_total 0",
    ]),
  );
});

test.for([
  { question: "nxdomain.test", rcode: "NXDOMAIN", plugin: "scripted" },
  { question: "servfail.test", rcode: "SERVFAIL", plugin: "scripted" },
  { question: "transfer.test AXFR", rcode: "NOERROR", plugin: "scripted" },
  { question: "bare.test", rcode: "REFUSED", plugin: "" },
  { question: "timeout.test", rcode: "SERVFAIL", plugin: "" },
  { question: "throws.test", rcode: "SERVFAIL", plugin: "" },
  { question: "rejects.test", rcode: "SERVFAIL", plugin: "" },
  { question: "elsewhere.", rcode: "REFUSED", plugin: "", zone: "dropped" },
])("counts $question as $rcode from $plugin", async ({ question, zone = "test.", ...labels }) => {
  const { ask, metric } = await serve();
  await ask(question, { tcp: true });
  expect(metric("coredns_dns_responses_total", { zone, ...labels })).toBe(1);
  expect(metric("coredns_dns_responses_total")).toBe(1);
});

test("counts a query without a reply as a request only", async () => {
  const { ask, metric } = await serve();
  await expect(ask("silence.test", { timeoutMs: 50 })).rejects.toThrow("no reply");
  await expect.poll(() => metric("coredns_dns_requests_total")).toBe(1);
  expect(metric("coredns_dns_responses_total")).toBe(0);
});

test("keeps zones apart, and leaves out blocks without it", async () => {
  const { ask, metric } = await serve(`a. b. {\n${PROMETHEUS}\nscripted\n}\nc. {\nscripted\n}`);
  for (const name of ["a.", "b.", "a.", "c."]) await ask(name);
  expect(["a.", "b.", "c."].map((zone) => metric("coredns_dns_requests_total", { zone }))).toEqual([2, 1, undefined]);
});

test("keeps counts through a reload, and describes the new configuration", async () => {
  const { ask, metric, reload } = await serve();
  const enabled = () => ["errors", "any", "prometheus"].map((name) => metric("coredns_plugin_enabled", { name }));
  await ask("a.test");
  expect(enabled()).toEqual([1, undefined, 1]);
  await reload(`test. {\n${PROMETHEUS}\nany\nscripted\n}\nother. {\n${PROMETHEUS}\n}`);
  await ask("a.test");
  expect(enabled()).toEqual([undefined, 1, 2]);
  expect(metric("coredns_dns_requests_total")).toBe(2);
  expect(metric("coredns_build_info", { revision: "portolan" })).toBe(1);
});

test("measures the process, and heap spaces on request", async () => {
  const { scrape, reload } = await serve();
  const plain = await scrape();
  const onLinux =
    process.platform === "linux" ? ["process_open_fds", "process_max_fds", "process_virtual_memory_bytes"] : [];
  for (const name of [
    "process_cpu_seconds_total",
    "process_resident_memory_bytes",
    "nodejs_heap_size_used_bytes",
    ...onLinux,
  ]) {
    expect(metricIn(plain, name), name).toBeGreaterThan(0);
  }
  expect(metricIn(plain, "process_start_time_seconds")).toBeCloseTo(Date.now() / 1000 - process.uptime(), -1);
  expect(plain).not.toContain("nodejs_heap_space");
  await reload(`${PROMETHEUS} {\nruntime_metrics\n}`);
  expect(metricIn(await scrape(), "nodejs_heap_space_size_used_bytes", { space: "old" })).toBeGreaterThan(0);
});

const WITH_WEB_CONFIG = `${PROMETHEUS} {\ntls web/config.yml\n}`;

test.for([
  ["basic_auth_users:\n  alice: hash", "config.yml:1: basic_auth_users: is not supported"],
  ["tls_server_config:\n  cipher_suites: []", "config.yml:2: tls_server_config.cipher_suites: "],
  ["tls_server_config:\n  cert_file: absent.pem", "absent.pem: no such file"],
  ["tls_server_config:\n  cert: a", "both a certificate and a key"],
  ["tls_server_config:\n  cert: a\n  key: b", "config.yml:1: tls_server_config: "],
  ["tls_server_config:\n  cert: a\n  key: b\n  client_ca: c", "needs a client_auth_type"],
  ['http_server_config:\n  headers: {"a b": c}', "config.yml:1: http_server_config: "],
  ["just text", "must be a mapping"],
])("refuses the web configuration %j", ([text, message]) =>
  expect(serve(WITH_WEB_CONFIG, { files: { "web/config.yml": text } })).rejects.toThrow(message),
);

describeWith(["openssl"], "install OpenSSL")("over TLS", () => {
  function selfSigned() {
    const { directory } = scratchFolder();
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test";
    execFileSync("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
      cwd: directory,
      stdio: "ignore",
    });
    return { cert: readFileSync(join(directory, "cert"), "utf8"), key: readFileSync(join(directory, "key"), "utf8") };
  }

  const scrapeOverTls = (ports, tls) =>
    new Promise((resolve, reject) => {
      const url = `https://127.0.0.1:${ports.METRICS_PORT}/metrics`;
      getHttps(url, { ...tls, agent: false }, (response) => resolve(response.resume())).on("error", reject);
    });

  test("serves HTTPS, and a reload brings in a new certificate and client authentication", async () => {
    const [first, second, client] = [selfSigned(), selfSigned(), selfSigned()];
    const config =
      "tls_server_config: {cert_file: cert, key_file: key}\nhttp_server_config: {headers: {X-Frame-Options: deny}}";
    const files = { "web/config.yml": config, "web/cert": first.cert, "web/key": first.key };
    const { ports, write, reload } = await serve(WITH_WEB_CONFIG, { files });
    const scrape = (tls) => scrapeOverTls(ports, tls);
    expect(await scrape({ ca: first.cert })).toMatchObject({ statusCode: 200, headers: { "x-frame-options": "deny" } });

    const strict = { ...second, client_ca: client.cert, client_auth_type: "RequireAndVerifyClientCert" };
    write("web/config.yml", JSON.stringify({ tls_server_config: strict }));
    await reload();
    expect(await scrape({ ca: second.cert, ...client })).toMatchObject({ statusCode: 200 });
    await expect(scrape({ ca: second.cert })).rejects.toThrow();
    await expect(scrape({ ca: second.cert, ...first })).rejects.toThrow();
  });

  test("follows its certificate on disk, and keeps the last good one while the pair does not match", async () => {
    const [first, second] = [selfSigned(), selfSigned()];
    const config = "tls_server_config: {cert_file: cert, key_file: key}";
    const files = { "web/config.yml": config, "web/cert": first.cert, "web/key": first.key };
    const { ports, write, log } = await serve(WITH_WEB_CONFIG, { files });
    const statusUnder = ({ cert }) => scrapeOverTls(ports, { ca: cert }).then(({ statusCode }) => statusCode, String);
    write("web/cert", second.cert);
    await expect.poll(() => log.join("\n"), { timeout: 10_000 }).toMatch(/ERROR.*config.yml:1: tls_server_config/);
    expect(await statusUnder(first)).toBe(200);
    write("web/key", second.key);
    await expect.poll(() => statusUnder(second), { timeout: 10_000 }).toBe(200);
  });
});

test.for([
  ["prometheus 9153", "not an address with a port"],
  ["prometheus\nprometheus", "only be used once"],
  ["prometheus {\ntls\n}", "takes 1 argument"],
])("refuses %j", ([config, message]) => expect(serve(config)).rejects.toThrow(message));
