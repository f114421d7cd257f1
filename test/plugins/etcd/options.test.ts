import { expect, test } from "vitest";
import { parseCorefile } from "../../../src/corefile/parse.ts";
import { parseEtcd } from "../../../src/plugins/etcd/options.ts";

function parse(options, more = "") {
  const [{ directives }] = parseCorefile(`. {\netcd {\n${options}\n}\n${more}\n}`, "Corefile", { env: {} }).blocks;
  const warnings = [];
  const parsed = parseEtcd(directives, { keys: [], zones: [], warn: ({ problem }) => warnings.push(problem) });
  return { ...parsed, urls: parsed.endpoints.map(({ label }) => label), warnings };
}

test.for([
  ["", { prefix: "/skydns", urls: ["http://localhost:2379"], minLeaseTtl: 30, maxLeaseTtl: 86_400, warnings: [] }],
  ["stubzones\ndebug\nupstream 192.0.2.1 192.0.2.2", { warnings: [] }],
  ["path /", { prefix: "" }],
  ["path a debug", { prefix: "/a", warnings: ["this line holds several options"] }],
  ["min-lease-ttl 1m30s\nmax-lease-ttl 3000000", { minLeaseTtl: 90, maxLeaseTtl: 3_000_000 }],
  ["min-lease-ttl 0\nmax-lease-ttl 0s", { minLeaseTtl: 30, maxLeaseTtl: 86_400 }],
  ["endpoint a:1\nendpoint b:2 https://[::1]:3/", { urls: ["http://b:2", "https://[::1]:3"] }],
  [
    "endpoint a:1 http://b:2\ntls",
    { urls: ["https://a:1", "http://b:2"], warnings: ["tls does not apply to http://b:2"] },
  ],
  ["endpoint http://me:hunter2@a:1", { urls: ["http://a:1"] }],
  [
    "endpoint ftp://a b:1",
    { urls: ["http://b:1"], warnings: ["endpoint number 1 is not a URL of etcd, and is left out"] },
  ],
  ["credentials {$USER} {$PASSWORD}", { credentials: undefined }],
])("etcd takes %j", ([options, expected]) => {
  expect(parse(options)).toMatchObject(expected);
});

test("only the first etcd counts", () => {
  const warnings = ["only the first etcd of a server block counts"];
  expect(parse("path a", "etcd {\nnonsense\n}")).toMatchObject({ prefix: "/a", warnings });
});

test.for([
  ["path", "path takes 1 argument"],
  ["endpoint", "endpoint takes at least 1 argument"],
  ["tls a b c d", "tls takes at most 3 arguments"],
  ["min-lease-ttl soon", '"soon" is not a TTL'],
  ["max-lease-ttl -5s", '"-5s" is not a TTL'],
  ["max-lease-ttl 4294967296", '"4294967296" is not a TTL'],
  ["endpoints a", 'etcd has no such option; did you mean "endpoint"'],
])("etcd refuses %j", ([options, problem]) => {
  expect(() => parse(options)).toThrow(`Corefile:3: ${problem}`);
});

test.for(["credentials hunter2", "credentials me hunter2 hunter2"])("the error for %j shows no word", (line) => {
  expect(() => parse(line)).toThrow(/^Corefile:3: credentials takes 2 arguments(?!.*hunter2)/);
});

test("a password on a line of its own is not shown", () => {
  expect(() => parse("credentials me half\nhunter2")).toThrow(/^(?!.*hunter2).*Corefile:4: etcd has no such option/s);
});
