import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PORTOLAN, startPortolan } from "../support/process.ts";
import { freePort, scratchFolder } from "../support/scratch.ts";

test.for([
  { args: ["-version"], status: 0, says: /^Portolan-\d+\.\d+\.\d+\n\w+\/\w+, node v/ },
  { args: ["--plugins"], status: 0, says: /\ncache\n[\s\S]*\nkubernetes\n[\s\S]*\n\n$/ },
  { args: ["-h"], status: 0, says: /-dns.port N[\s\S]*explain/ },
  { args: ["-cnf", "x"], status: 2, says: /flag provided but not defined: "-cnf"\nUsage/ },
  { args: ["-conf"], status: 2, says: /flag needs an argument: -conf/ },
  { args: ["-p=70000"], status: 2, says: /invalid value "70000" for flag -p/ },
  { args: ["-dns.remap", "53"], status: 2, says: /invalid value "53" for flag -dns.remap: use two ports/ },
  { args: ["chek"], status: 1, says: /extra command line arguments: \[chek\]; did you mean "portolan check"/ },
  { args: ["-conf=absent"], status: 1, says: /^cannot read absent: no such file or directory\n$/ },
  {
    args: ["-conf", "stdin"],
    input: ". {\n  geoip\n}",
    status: 1,
    says: /^stdin:2: Portolan does not have CoreDNS's plugin "geoip"/,
  },
  { args: ["-conf", "stdin"], input: "# nothing\n", status: 1, says: /^stdin:1: .*no server block/ },
])("portolan $args exits $status", ({ args, input, status, says }) => {
  const { directory } = scratchFolder();
  const env = { ...process.env, PORTOLAN_NO_NATIVE: "" };
  const run = spawnSync(process.execPath, [PORTOLAN, ...args], { cwd: directory, input, env, encoding: "utf8" });
  expect(run.stdout + run.stderr).toMatch(says);
  expect(run.status).toBe(status);
});

test("prints its zones, and writes its pid", async () => {
  const corefile = "b.example a.example _x.example {\nwhoami\n}\n10.0.0.0/8:{$OTHER_PORT} {\nbind 127.0.0.1\nwhoami\n}";
  const { log, port, ports, directory, child } = await startPortolan(corefile, { args: ["-pidfile", "pid"] });
  expect(log.filter((line) => /example|arpa/.test(line))).toEqual([
    'Warning: Domain "_x.example." does not follow RFC1035 preferred syntax',
    `_x.example.:${port}`,
    `a.example.:${port}`,
    `b.example.:${port}`,
    `10.in-addr.arpa.:${ports.OTHER_PORT} on 127.0.0.1`,
  ]);
  expect(readFileSync(join(directory, "pid"), "utf8")).toBe(`${child.pid}\n`);
});

test("-quiet prints neither zones nor version", async () => {
  const { ask, log, logged } = await startPortolan("log\nwhoami", { args: ["-quiet"], wait: false });
  await expect.poll(async () => (await ask("a. A", { tcp: true })).rcode, { timeout: 20_000 }).toBe("NOERROR");
  await logged(/"A IN a\./);
  expect(log.filter((line) => !line.startsWith("["))).toEqual([]);
});

test("prints a zone once for each thread", async () => {
  const { log, port } = await startPortolan("multisocket 2\nwhoami", { env: { PORTOLAN_NO_NATIVE: "" } });
  expect(log.filter((line) => line === `.:${port}`)).toHaveLength(2);
});

test.for(["", "multisocket 2"])(
  "-dns.remap serves the blocks of both ports, and of none, on one (%s)",
  async (more) => {
    const to = await freePort();
    const block = (keys, id) =>
      `${keys} {\n bind 127.0.0.1\n ${more}\n template IN A {\n answer "{{.Name}} 5 A 192.0.2.${id}"\n }\n}\n`;
    const corefile = [
      block(`.:${to}`, 1),
      block("a.test:54", 2),
      block(`c.test:53 c.test:${to}`, 4),
      "import more",
    ].join("");
    const server = await startPortolan(corefile, {
      args: ["-dns.port", "53", "-dns.remap", `53,54:${to}`],
      files: { more: block("b.test", 3) },
    });
    for (const [index, name] of ["other.test", "a.test", "b.test", "c.test"].entries()) {
      expect((await server.ask(`${name} A`, { port: to })).answer).toEqual([`${name}. 5 IN A 192.0.2.${index + 1}`]);
    }
  },
);

test("-dns.remap refuses two blocks that it would put in one place", async () => {
  const starting = startPortolan(".:53 {\n whoami\n}\n.:5353 {\n whoami\n}", { args: ["-dns.remap", "53:5353"] });
  await expect(starting).rejects.toThrow("Corefile:4: cannot serve dns://.:5353 - it is already defined at Corefile:1");
});
