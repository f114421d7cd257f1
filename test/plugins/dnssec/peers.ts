// Real keys and real validators. They talk to loopback only.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { ask } from "../../support/client.ts";
import { describeWith, findProgram } from "../../support/programs.ts";
import { freePort, scratchFolder } from "../../support/scratch.ts";

export const describeWithKeys = describeWith(["dnssec-keygen"], "install Debian's bind9-utils");
export const describeWithValidators = describeWith(
  ["dnssec-keygen", "dnssec-signzone", "ldns-keygen", "delv", "unbound"],
  "install Debian's bind9-utils, bind9-dnsutils, ldnsutils and unbound",
);

export const run = (program, args, cwd) => promisify(execFile)(findProgram(program), args, { cwd });

/** `command` is a key generator with its flags. */
export async function makeKey(directory, zone, command = "dnssec-keygen -a ECDSAP256SHA256") {
  const [program, ...flags] = command.split(" ");
  const path = join(directory, (await run(program, [...flags, zone], directory)).stdout.trim());
  const [publicText, privateText] = [".key", ".private"].map((end) => readFileSync(path + end, "utf8"));
  const [, numbers, key] = /^[^;].*\sDNSKEY\s+(\d+ \d+ \d+) ([^;\n]+)/m.exec(publicText);
  return { zone, path, tag: Number(path.split("+").at(-1)), numbers, key: key.trim(), publicText, privateText };
}

/** Gives delv's verdicts on the sets of a reply, such as "fully validated". */
export async function delv(port, { zone, path, numbers, key }, question) {
  const anchors = `${path}.anchors`;
  await writeFile(anchors, `trust-anchors { ${zone} static-key ${numbers} "${key}"; };\n`);
  const args = ["@127.0.0.1", "-p", `${port}`, "-a", anchors, `+root=${zone}`, ...question.split(" ")];
  const { stdout, stderr } = await run("delv", args);
  return [...new Set(stdout.match(/(?<=^; ).*(validated|unsigned).*/gm) ?? [stderr])].join(" and ");
}

/** A validating resolver that sends every question to `port`, and reuses NSECs. The caller must call `close`. */
export async function startUnbound(port, anchors) {
  const ownPort = await freePort();
  const conf = `server:
      interface: 127.0.0.1@${ownPort}
      do-ip6: no
      do-not-query-localhost: no
      username: ""
      chroot: ""
      directory: ""
      pidfile: ""
      use-syslog: no
      val-log-level: 2
      aggressive-nsec: yes
      use-caps-for-id: yes
      trust-anchor-signaling: no
      ${anchors.map(({ zone, numbers, key }) => `trust-anchor: "${zone} DNSKEY ${numbers} ${key}"`).join("\n")}
    forward-zone:
      name: "."
      forward-addr: 127.0.0.1@${port}\n`;
  let removeFolder = null;
  const { directory } = scratchFolder({ conf }, (remove) => (removeFolder = remove));
  const unbound = spawn(findProgram("unbound"), ["-d", "-c", "conf"], {
    cwd: directory,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(unbound, "close");
  const log = [];
  await new Promise((resolve, reject) => {
    createInterface({ input: unbound.stderr }).on("line", (line) => {
      log.push(line);
      if (line.includes("start of service")) resolve();
    });
    exited.then(() => reject(new Error(`unbound ended:\n${log.join("\n")}`)), reject);
  });
  return {
    log,
    ask: (question) => ask(ownPort, question, { dnssecOk: true, tcp: true }),
    async close() {
      unbound.kill("SIGKILL");
      await exited;
      removeFolder();
    },
  };
}
