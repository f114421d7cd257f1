import { expect, test } from "vitest";
import { serveScripted } from "../support/scripted.ts";

const serve = (config) => serveScripted(`${config}\nscripted`);

test("writes CoreDNS's common format", async () => {
  const { ask, log } = await serve("log");
  await ask("WWW.test", { id: 77 });
  expect(log).toEqual([
    expect.stringMatching(
      /^\[INFO] 127\.0\.0\.1:\d+ - 77 "A IN www\.test\. udp 26 false 512" NOERROR qr,aa,rd 50 \d+(\.\d{0,8}[1-9])?s$/,
    ),
  ]);
});

test.for([
  { format: "{proto} {>bufsize}", options: { tcp: true }, line: "tcp 65535" },
  { format: "{>do} {>bufsize} {size}", options: { dnssecOk: true }, line: "true 1232 35" },
  { format: "{remote} {local}", options: { from: "127.0.0.2", tcp: true }, line: "127.0.0.2 127.0.0.1" },
  { format: "{type} {>opcode}", question: "a.test TYPE65000", line: "TYPE65000 0" },
  { format: "{rcode} {>rflags} {rsize}", question: "bare.", line: "REFUSED qr,rd 22" },
  { format: "{rcode} {>rflags}", question: "throws.", line: "SERVFAIL qr,rd" },
  { format: "{rcode} {>rflags}", question: "rejects.", line: "SERVFAIL qr,rd" },
  { format: "{rcode} {>rflags}", question: "transfer. AXFR", options: { tcp: true }, line: "NOERROR qr,aa,rd" },
  { format: "{nope} {/no/label} {/log/type} {", line: "{nope} - - {" },
  { format: '{\\"name\\":\\"{name}\\"}', line: '{"name":"a.test."}' },
  { format: "{name}", question: 'a\\010\\032"{port}.test', line: 'a\\010\\032\\"{port}.test.' },
])("writes $format as $line", async ({ format, question = "a.test", options, line }) => {
  const { ask, log } = await serve(`log . "${format}"`);
  await ask(question, options);
  expect(log.at(-1)).toBe(`[INFO] ${line}`);
});

test("expands {combined} within other text", async () => {
  const { ask, log } = await serve('log . "<{combined}>"');
  await ask("a.test");
  expect(log).toEqual([expect.stringMatching(/^\[INFO] <127\.0\.0\.1:.* NOERROR .*s "0">$/)]);
});

test("logs a query that got no reply as an error", async () => {
  const { ask, log } = await serve('log . "{rcode} {>rflags} {rsize}" {\nclass error\n}');
  await expect(ask("silence.", { timeoutMs: 50 })).rejects.toThrow("no reply");
  await expect.poll(() => log).toEqual(["[INFO] - - 0"]);
});

test.for([
  { classes: "success", logged: ["success NOERROR", "success DELEGATION"] },
  { classes: "denial", logged: ["denial NXDOMAIN", "denial NODATA"] },
  { classes: "error", logged: ["error SERVERERROR", "error OTHERERROR", "error META"] },
  {
    classes: "denial\nclass success",
    logged: ["success NOERROR", "success DELEGATION", "denial NXDOMAIN", "denial NODATA"],
  },
])("class $classes logs $logged", async ({ classes, logged }) => {
  const { ask, log } = await serve(`metadata\nlog . "{/log/class} {/log/type}" {\nclass ${classes}\n}`);
  for (const question of ["a.", "referral.", "nxdomain.", "nodata.", "servfail.", "bare.", "transfer. AXFR"]) {
    await ask(question, { tcp: true });
  }
  expect(log).toEqual(logged.map((line) => `[INFO] ${line}`));
});

test("uses only the first rule that covers the name", async () => {
  const { ask, log } = await serve('log a.test B.test "first {name}" {\nclass denial\n}\nlog test "second {name}"');
  for (const name of ["a.test", "nxdomain.b.test", "c.test", "other."]) await ask(name);
  expect(log).toEqual(["[INFO] first nxdomain.b.test.", "[INFO] second c.test."]);
});

test("warns that a lone format is taken for a name", async () => {
  const { ask, log } = await serve("log {combined}");
  await ask("a.test");
  expect(log).toEqual([expect.stringMatching(/^\[WARNING].*Corefile:2: .*put "." before the format/)]);
});

test.for([
  ["log {\nclass\n}", "at least 1 argument"],
  ["log {\nclass errors\n}", 'did you mean "error"'],
  ["log {\nclas all\n}", 'did you mean "class"'],
])("refuses %j", ([config, message]) => expect(serve(config)).rejects.toThrow(message));
