import { expect, test } from "vitest";
import { parseName } from "../../src/dns/name.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

async function rewriting(rules, answer = undefined) {
  const upstream = await startUpstream(answer);
  return { upstream, ...(await serve(`${rules}\nerrors\nforward . ${upstream.address}`)) };
}

// Rules, the name asked, the name that the upstream sees, and the owner that the client gets.
test.for([
  ["name a.test b.test", "A.Test", "b.test.", "a.test."],
  ["STOP NAME EXACT A.TEST. B.TEST.", "a.test", "b.test.", "a.test."],
  ["name a.test b.test", "x.a.test", "x.a.test.", "x.a.test."],
  ["name a.test b.test", "a\\.test", "a\\.test.", "a\\.test."],
  ["name prefix old new", "old.test", "new.test.", "new.test."],
  ["name prefix old new", "older.test", "older.test.", "older.test."],
  ["name prefix old new answer auto", "old.test", "new.test.", "old.test."],
  ["name suffix ample.org it.test", "example.org", "exit.test.", "exit.test."],
  ["name suffix .a.test .b.test answer auto", "x.a.test", "x.b.test.", "x.a.test."],
  ["name suffix .a.test .b.test", "a.test", "a.test.", "a.test."],
  ["name suffix .search.test . answer auto", "x.y.search.test", "x.y.", "x.y.search.test."],
  ["name suffix .a.test .b.test answer auto", "x\\.y\\032.a.test", "x\\.y\\032.b.test.", "x\\.y\\032.a.test."],
  ["name substring .x. .$&. answer auto", "a.x.b.x.test", "a.\\$&.b.\\$&.test.", "a.x.b.x.test."],
  ["name regex (\\w+)-(\\w+)\\.test {2}.{1}.Example", "a-b.test.more", "b.a.example.", "b.a.example."],
  ["name regex ^(a)?(b)\\. x{1}{2}.test answer auto", "b.org", "xb.test.", "b.org."],
  ["name regex ^(.*)\\.(test)\\.$ {1}.{2}.org", "{2}.test", "{2}.test.org.", "{2}.test.org."],
  ["{\nname regex (.*)\\.a\\. {1}.b\nanswer name (.*)\\.b\\. {1}.c\n}", "x.a", "x.b.", "x.c."],
  ["name exact a.test b.test answer name ^b\\.(.*)\\.$ c.{1}", "a.test", "b.test.", "c.test."],
  ["name a.test b.test\nrewrite name b.test c.test", "a.test", "b.test.", "a.test."],
  ["continue name a.test b.test\nrewrite name b.test c.test", "a.test", "c.test.", "a.test."],
  ["continue name suffix .a .b", "x.a", "x.b.", "x.b."],
  ["cname x.test y.test\nrewrite name a.test b.test", "a.test", "a.test.", "a.test."],
])("rewrite %s: %s", async ([rules, asked, seen, owner]) => {
  const { ask, upstream } = await rewriting(`rewrite ${rules}`);
  for (const time of [0, 1]) {
    const reply = await ask(asked);
    expect(upstream.queries[time].name).toBe(seen);
    expect(reply.answer).toEqual([`${owner} 60 IN A 192.0.2.1`]);
    expect(reply.message.question.name).toBe(parseName(asked));
  }
});

const RECORDS_OF_B = {
  answer: ["w.b. 9 IN CNAME x.W.b.", "x.w.b. 9 IN MX 5 xw.b.", 'x.w.b. 9 IN TXT "w.b."'],
  authority: ["b. 9 IN SOA w.b. w.b. 1 2 3 4 5"],
  additional: ['w.b. 9 IN NAPTR 1 2 "u" "s" "" w.b.'],
};

test.for([
  [
    "name w.a w.b",
    ["w.a. 9 IN CNAME x.w.a.", "x.w.a. 9 IN MX 5 xw.b.", 'x.w.a. 9 IN TXT "w.b."'],
    ["b. 9 IN SOA w.a. w.b. 1 2 3 4 5", 'w.a. 9 IN NAPTR 1 2 "u" "s" "" w.a.'],
  ],
  [
    "name suffix .a .b answer auto",
    ["w.a. 9 IN CNAME x.w.a.", "x.w.a. 9 IN MX 5 xw.a.", 'x.w.a. 9 IN TXT "w.b."'],
    ["b. 9 IN SOA w.a. w.b. 1 2 3 4 5", 'w.a. 9 IN NAPTR 1 2 "u" "s" "" w.a.'],
  ],
  [
    "name suffix .a .b answer name ^w\\.b w.c value ^xw\\.b mail.c",
    ["w.c. 9 IN CNAME x.W.b.", "x.w.b. 9 IN MX 5 mail.c.", 'x.w.b. 9 IN TXT "w.b."'],
    ["b. 9 IN SOA w.b. w.b. 1 2 3 4 5", 'w.c. 9 IN NAPTR 1 2 "u" "s" "" w.b.'],
  ],
])("rewrite %s edits owners and values in every section", async ([rule, answer, others]) => {
  const { ask } = await rewriting(`rewrite ${rule}`, () => RECORDS_OF_B);
  const reply = await ask("w.a MX");
  expect([reply.answer, [...reply.authority, ...reply.additional]]).toEqual([answer, others]);
});

test("a name that grows too long is a failure that errors logs", async () => {
  const { ask, log, upstream } = await rewriting("rewrite name regex ^(.*)\\.a\\.$ {1}{1}.b");
  expect((await ask(`${"x".repeat(32)}.a`)).rcode).toBe("SERVFAIL");
  expect(log.join("\n")).toContain(`invalid name after rewrite: ${"x".repeat(64)}.b.`);
  expect(upstream.queries).toEqual([]);
});

test("type and class change the question for the upstream alone", async () => {
  const { ask, upstream } = await rewriting("rewrite continue type any HINFO\nrewrite class CH in");
  const reply = await ask("a.test CH ANY");
  expect(upstream.queries[0].message.question).toMatchObject({ type: 13, class: 1 });
  expect(reply.message.question).toMatchObject({ type: 255, class: 3 });
});

test("log shows the name that was asked, with the type and class that were answered", async () => {
  const rules = ["name a.test b.test", "type MX A", "class CH IN"].map((rule) => `rewrite continue ${rule}`);
  const { ask, log } = await rewriting(`${rules.join("\n")}\nlog . "{name} {class} {type}"`);
  await ask("a.test CH MX");
  await expect.poll(() => log).toEqual(["[INFO] a.test. IN A"]);
});

test.for([
  ["a.test 7", [7, 7]],
  ["a.test 0", [0, 0]],
  ["suffix test 30-300", [30, 300]],
  ["prefix a 30-", [30, 900]],
  ["regex ^a -300", [10, 300]],
  ["substring other 7", [10, 900]],
])("rewrite ttl %s", async ([rule, ttls]) => {
  const records = { answer: ["a.test. 10 IN A 192.0.2.1"], authority: ["test. 900 IN NS ns.test."] };
  const { ask } = await rewriting(`rewrite ttl ${rule}`, () => records);
  const { message } = await ask("a.test");
  expect([message.answer[0].ttl, message.authority[0].ttl]).toEqual(ttls);
});

test.for([
  ["a.test nxdomain NOERROR", "NOERROR"],
  ["regex test 3 5", "REFUSED"],
  ["a.test SERVFAIL NOERROR", "NXDOMAIN"],
  ["b.test NXDOMAIN NOERROR", "NXDOMAIN"],
])("rewrite rcode %s", async ([rule, rcode]) => {
  const { ask } = await rewriting(`rewrite rcode ${rule}`, () => ({ rcode: "NXDOMAIN" }));
  expect((await ask("a.test")).rcode).toBe(rcode);
});

test("rcode changes a bare code, whose cause is still logged", async () => {
  const { ask, log } = await serve("errors\nrewrite rcode a.test SERVFAIL NXDOMAIN");
  expect((await ask("a.test")).rcode).toBe("NXDOMAIN");
  expect(log.join("\n")).toContain("no next plugin found");
});

test.for([
  "cdn-a.test cdn-b.test",
  "prefix cdn-a cdn-b",
  "suffix -a.test. -b.test.",
  "substring n-a n-b",
  "regex ^(cdn)-a\\. {1}-b.test.",
])("rewrite cname %s follows the new target", async (rule) => {
  const chain = ["a.test. 9 IN CNAME b.test.", "b.test. 9 IN CNAME cdn-a.test.", "cdn-a.test. 9 IN A 192.0.2.1"];
  const answer = ({ name }) => ({ answer: name === "a.test." ? chain : [`${name} 5 IN A 192.0.2.2`] });
  const { ask } = await rewriting(`rewrite cname ${rule}`, answer);
  const expected = [chain[0], "b.test. 9 IN CNAME cdn-b.test.", "cdn-b.test. 5 IN A 192.0.2.2"];
  expect((await ask("a.test")).answer).toEqual(expected);
});

test("a cname rule that leads back to itself ends", async () => {
  const answer = ({ name }) => ({ answer: [`${name} 9 IN CNAME old.test.`] });
  const { ask, upstream } = await rewriting("rewrite cname old.test new.test", answer);
  expect((await ask("a.test")).answer[0]).toBe("a.test. 9 IN CNAME new.test.");
  expect(upstream.queries.length).toBeLessThan(12);
});

const option = (data, code = 0xffee) => ({ code, data });
const CLIENTS = [option("c")];

// The rule, the client's options, those that the upstream sees and echoes, and those that the client gets.
test.for([
  ["local set 0xffee 0x6162", [], [option("ab")], [option("ab")]],
  ["local set 65518 ab revert", [], [option("ab")], []],
  ["local set 65518 ab revert", CLIENTS, [option("ab")], CLIENTS],
  ["local set 65518 ab revert", [...CLIENTS, option("d")], [option("ab")], CLIENTS],
  ["local replace 65518 ab", [], [], []],
  ["local replace 65518 ab", CLIENTS, [option("ab")], [option("ab")]],
  ["local append 65518 ab revert", CLIENTS, [...CLIENTS, option("ab")], CLIENTS],
  ["local append 65518 {protocol}", CLIENTS, CLIENTS, CLIENTS],
  ["local unset 65518", [...CLIENTS, option("x", 65001)], [option("x", 65001)], [option("x", 65001)]],
  ["local set 65518 {qname} revert", [], [option("A.test.")], []],
  ["local set 65518 {qtype} revert", [], [option("\0\x01")], []],
  ["local set 65518 {protocol} revert", [], [option("udp")], []],
  ["local set 65518 {client_ip} revert", [], [option("\x7f\0\0\x01")], []],
  ["local set 65518 {view/name}", [], [], []],
  ["nsid set revert", [], [option("", 3)], []],
  ["nsid unset", [option("", 3)], [], []],
  ["subnet set 12 56 revert", [], [option("\0\x01\x0c\0\x7f\0", 8)], []],
  ["subnet set 0 0 revert", [], [option("\0\x01\0\0", 8)], []],
  ["subnet unset", [option("\0\x01\0\0", 8)], [], []],
])("rewrite edns0 %s, given %j", async ([rule, options, seen, returned]) => {
  const { ask, upstream } = await rewriting(`rewrite edns0 ${rule}`);
  const reply = await ask("A.test", { options });
  expect(upstream.queries[0].message.edns.options).toEqual(seen);
  expect(reply.edns.options).toEqual(returned);
});

test("an option can come from metadata, and a client without EDNS gets no OPT record", async () => {
  const { ask, upstream } = await rewriting("metadata\nview inner\nrewrite edns0 local set 65518 {view/name}");
  expect((await ask("a.test")).edns).toBeUndefined();
  expect(upstream.queries[0].message.edns).toMatchObject({ udpSize: 4096, options: [option("inner")] });
});

test("a reply made here echoes a local option, unless it is reverted", async () => {
  const { ask } = await serve(
    "rewrite continue edns0 local set 65001 a\nrewrite edns0 local set 65002 b revert\nwhoami",
  );
  expect((await ask("a.test", { options: [] })).edns.options).toEqual([option("a", 65001)]);
});

test.for([
  ["", "rewrite has no rule"],
  ["nmae a b", 'did you mean "name"?'],
  ["name a", "name takes at least 2 arguments"],
  ["name sufix a b", 'did you mean "suffix"?'],
  ["name a b answer auto", "must say how it matches"],
  ["name suffix a b auto", '"auto" follows a complete rule'],
  ["name suffix a b answer", 'nothing follows "answer"'],
  ["name suffix a b answer name x", "name takes at least 2 arguments"],
  ["name suffix a b answer auto name x y", "both change owners"],
  ["name regex (a b", "not a valid regular expression"],
  ["name regex (a) {1}.{2}", "uses more groups (2) than the pattern has (1)"],
  ["answer name a b", "not a rule of its own"],
  ["name a {\nb\n}", "began before the braces"],
  ["type A AAA", 'did you mean "AAAA"?'],
  ["ttl a 9-3", "is not a TTL"],
  ["ttl a -", "is not a TTL"],
  ["ttl a 4294967296", "is not a TTL"],
  ["rcode a 24 0", "is not a response code"],
  ["edns0 local set 65536 a", "is not in range"],
  ["edns0 local set 1 0xabc", "is not hexadecimal data"],
  ["edns0 local set 1 {qnam}", 'did you mean "{qname}"?'],
  ["edns0 subnet set 33 56", "is not in range"],
  ["edns0 nsid set always", "use one of: revert"],
])("rewrite %s is refused", async ([rule, problem]) => {
  await expect(serve(`rewrite ${rule}`)).rejects.toThrow(problem);
});

test("every faulty rule is reported, with its line", async () => {
  await expect(serve("rewrite name a\nrewrite name a b\nrewrite name regex ( b")).rejects.toThrow(/:2: .*\n.*:4: /);
});

test("an exact rule for what is no name loads, with a warning", async () => {
  const { log } = await serve("rewrite name .a.test .b.test");
  expect(log.join("\n")).toContain('".a.test" is not a domain name');
});
