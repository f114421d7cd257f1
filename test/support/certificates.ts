import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describeWith } from "./programs.ts";
import { scratchFolder } from "./scratch.ts";

export const describeWithOpenssl = describeWith(["openssl"], "install Debian's openssl");

let files = null;

/**
 * PEM texts by file name: NAME.crt and NAME.key. "ca" has signed "server" and "renewed" (both for dns.example,
 * 127.0.0.1 and ::1), "nameonly" (dns.example alone) and "client". "stranger" claims the server's names, and signed
 * itself.
 */
export function certificates() {
  if (files) return files;
  let removeFolder = null;
  const { directory } = scratchFolder({}, (remove) => (removeFolder = remove));
  const issue = (name, ...args) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    const request = ["req", "-x509", ...key, "-subj", `/CN=${name}`, "-out", `${name}.crt`, ...args];
    execFileSync("openssl", request, { cwd: directory, stdio: "pipe" });
  };
  const signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"];
  const names = ["-addext", "subjectAltName=DNS:dns.example,IP:127.0.0.1,IP:::1"];
  issue("ca");
  issue("server", ...signed, ...names);
  issue("renewed", ...signed, ...names);
  issue("nameonly", ...signed, "-addext", "subjectAltName=DNS:dns.example");
  issue("client", ...signed);
  issue("stranger", ...names);
  files = Object.fromEntries(readdirSync(directory).map((name) => [name, readFileSync(join(directory, name), "utf8")]));
  removeFolder();
  return files;
}

/** The `cert` and `key` options of node:tls. */
export function identity(name) {
  return { cert: certificates()[`${name}.crt`], key: certificates()[`${name}.key`] };
}
