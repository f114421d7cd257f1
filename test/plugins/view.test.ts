import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";

const viewOf = (expression) => `view chosen {\nexpr ${expression}\n}\nwhoami`;

async function holds(expression, options = { id: 7 }) {
  const { ask } = await serve(viewOf(expression));
  return (await ask("Web.Shop.test AAAA", options)).rcode === "NOERROR";
}

test.for([
  "name() == 'web.shop.test.' && type() == 'AAAA' and class() == 'IN' && proto() == 'udp'",
  "client_ip() == '127.0.0.1' && server_port() == '{$PORT}' && int(port()) > 1023",
  "id() == 7 && opcode() == 0 && size() == 31 && bufsize() == 512 && !do()",
  "incidr(client_ip(), '127.0.0.0/8') && not incidr(client_ip(), '::/0') && incidr('2001:db8::1', '2001:db8::/32')",
  "type() in ['A', 'AAAA'] && type() not in ['MX', 28] && 'shop' in split(name(), '.')",
  "name() matches '^web[.]' && name() not matches '^shop' && name() matches '^\\\\w+' && name() matches `\\.$`",
  "name() contains '.shop.' && name() startsWith 'web' && name() endsWith 'test.' && name() not endsWith 'test'",
  "id() in 1..7 && id() not in 8..9 && id() in 2 + 4 .. size() && name() != '..'",
  "1 + 2 * 3 == 7 && (1 + 2) * 3 == 9 && 7 % 4 == 3 && 7 / 2 == 3.5 && 2 ** 3 ** 2 == 512 && -id() < 0",
  "true || false && false",
  "0x1F == 31 && 0b11 == 3 && 65_535 == 65535 && 1_0.2_5 == 10.25 && id() in 0x1..0xf && '0x1' != '1'",
  "'a' + 'b' == 'ab' && 'a' < 'b' && 2 <= 2 && 3 >= 2 && name() != nil && [1] == [1]",
  "(do() ? 1 : 2) == 2",
  "split(name(), '.')[1] == 'shop' && split(name(), '.', 2)[-1] == 'shop.test.' && len(split(name(), '.')) == 4",
  "upper(name()) == 'WEB.SHOP.TEST.' && lower('A') == 'a' && len(name()) == 14 && string(id()) == '7'",
  "trim(' a ') == 'a' && trim('..a.b.', '.') == 'a.b' && trimPrefix(trimSuffix(name(), '.test.'), 'web.') == 'shop'",
  "hasPrefix(name(), 'web') && hasSuffix(name(), '.') && 'it\\'s' == 'it\\x27s'",
  "metadata('view/name') == ''",
  "true or int('x') == 1",
  "[1][0] != 'a'",
])("%s is true", async (expression) => {
  expect(await holds(expression)).toBe(true);
});

test.for([
  "type() == 'A'",
  "true && false || false",
  "incidr(client_ip(), '10.0.0.0/8')",
  "name()",
  "!incidr(client_ip(), 'nonsense')",
  "!incidr(name(), '10.0.0.0/8')",
  "split(name(), '.')[9] != 'x'",
  "int(name()) != 1",
  "[1][0] || true",
  "['2'][0] > 1",
  "id() % 0 != 1",
  "true\nexpr false",
])("%s is not true", async (expression) => {
  expect(await holds(expression)).toBe(false);
});

test("expressions see the transport and EDNS", async () => {
  expect(await holds("proto() == 'tcp' && bufsize() == 65535", { tcp: true })).toBe(true);
  expect(await holds("do() && bufsize() == 1400", { dnssecOk: true, udpSize: 1400 })).toBe(true);
});

test("server_ip() is the listener's own address over UDP", async () => {
  expect(await holds("server_ip() == '::'")).toBe(true);
  expect(await holds("server_ip() == '127.0.0.1'", { tcp: true })).toBe(true);
  const { ask } = await serve(`bind 127.0.0.1\n${viewOf("server_ip() == '127.0.0.1'")}`);
  expect((await ask("a.test A")).rcode).toBe("NOERROR");
});

test("the first view that holds answers, then the plain block, then a shorter zone", async () => {
  const block = (zone, address, condition) =>
    `${zone} {\n${condition ? `view v${address} {\nexpr ${condition}\n}` : ""}
     hosts none {\n192.0.2.${address} a.one.test b.one.test c.one.test a.two.test c.two.test\n}\n}\n`;
  const { ask } = await serve(
    block("one.test two.test", 1, "name() startsWith 'a.'") +
      block("one.test", 2, "name() matches '^[ab]'") +
      block("one.test", 3) +
      block("test", 4),
  );
  const replies = await Promise.all(["a.one.test", "b.one.test", "c.one.test", "c.two.test"].map((name) => ask(name)));
  expect(replies.map(({ answer }) => answer[0].at(-1))).toEqual(["1", "2", "3", "4"]);
});

test.for([
  ['type() == "A"', "has the unknown name A; put text in single quotes"],
  ["name == 'a'", "write name()"],
  ["client_id() == 'a'", 'did you mean "client_ip"?'],
  ["constructor('a')", "uses constructor, which views lack"],
  ["name().length > 1", "has a dot outside quotes"],
  ["port() == 53", "gives (text, number) to =="],
  ["name() && true", "gives text to &&"],
  ["incidr(client_ip())", "give it (text, text)"],
  ["id() & 1", "uses &, which views lack"],
  ["(true", "has bad syntax"],
  ["true false", "is not one whole expression"],
  ["name() matches '\\d'", "has the unknown escape \\d"],
  ["name() matches '('", "is not a valid regular expression"],
  ["'a' matches name()", "computes a pattern"],
  [`${"!".repeat(1001)}true`, "is nested too deeply"],
  [`${"(".repeat(30_000)}true${")".repeat(30_000)}`, "is nested too deeply"],
  ["", "expr takes at least 1 argument"],
])("a faulty expression is refused with its line (%#)", async ([expression, problem]) => {
  const error = await serve(viewOf(expression)).catch((refusal) => refusal);
  expect(error.message).toContain("Corefile:3: ");
  expect(error.message).toContain(problem);
});

test.for([
  ["name()", "is never true"],
  ["incidr(client_ip(), '10.0.0.0')", "has the bad CIDR '10.0.0.0'"],
])("%s loads with a warning", async ([expression, warning]) => {
  expect((await serve(viewOf(expression))).log.join("\n")).toContain(warning);
});
