// A program that gives credentials, by the contract of client-go's plugin/pkg/client/auth/exec.

import { once } from "node:events";
import type { Socket } from "node:net";
import { isatty } from "node:tty";
import { describeSystemError, isMissingFile, STANDARD_INPUT } from "../files/read.ts";
import type { Logger } from "../log/logger.ts";
import { readPast } from "../net/bounded-read.ts";
import { withinTime } from "../scheduling/waiting.ts";
import type { Environment } from "../text/environment.ts";
import { messageOf, quote } from "../text/printable.ts";
import { MAX_CREDENTIAL_BYTES, readKeyPair, readToken } from "./credential-files.ts";
import { type CredentialPlugin, type IssuedCredential, parseObject } from "./credential-plugin.ts";

export const EXEC_API_VERSIONS = ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"] as const;
export const INTERACTIVE_MODES = ["Never", "IfAvailable", "Always"] as const;

export interface ExecConfig {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Environment;
  readonly apiVersion: (typeof EXEC_API_VERSIONS)[number];
  readonly interactiveMode: (typeof INTERACTIVE_MODES)[number];
  readonly installHint: string | undefined;
  /** What the plugin is told of the cluster, under `provideClusterInfo`. */
  readonly cluster: object | undefined;
}

interface ExecCredential extends IssuedCredential {
  /** By `Date.now()`. Infinity if the plugin gave no time. */
  readonly expiresAtMs: number;
}

/** Time enough to sign in with a browser. Without a limit, one stuck run would cut a server off for good. */
const UNATTENDED_LIMIT_MS = 300_000;

export class ExecPlugin implements CredentialPlugin {
  private static readonly byConfig = new Map<string, ExecPlugin>();
  private cached: ExecCredential | undefined;
  private running: Promise<ExecCredential> | undefined;

  /** Equal configurations share a plugin, so that neither a second block nor an edited file makes anyone sign in again. */
  static for(config: ExecConfig): ExecPlugin {
    const key = JSON.stringify(config);
    const plugin = ExecPlugin.byConfig.get(key) ?? new ExecPlugin(config);
    ExecPlugin.byConfig.set(key, plugin);
    return plugin;
  }

  private constructor(private readonly config: ExecConfig) {}

  /** Runs the plugin unless its last credential still holds. What it prints goes to `log`, or else to our stderr. */
  async credential(log: Logger | undefined): Promise<ExecCredential> {
    if (this.cached && Date.now() < this.cached.expiresAtMs) return this.cached;
    this.running ??= this.renew(log).finally(() => {
      this.running = undefined;
    });
    return this.running;
  }

  /** For a credential that the server has refused. A newer one is kept. */
  forget(credential: IssuedCredential): void {
    if (this.cached === credential) this.cached = undefined;
  }

  private async renew(log: Logger | undefined): Promise<ExecCredential> {
    const { command, apiVersion } = this.config;
    try {
      this.cached = parseCredential(await run(this.config, log), apiVersion);
      return this.cached;
    } catch (cause) {
      throw new Error(`the exec plugin ${quote(command)} failed: ${messageOf(cause)}`, { cause });
    }
  }
}

/** Returns what the plugin wrote to its standard output. */
async function run(config: ExecConfig, log: Logger | undefined): Promise<string> {
  const { command, args, env, apiVersion, interactiveMode, installHint, cluster } = config;
  const interactive = interactiveMode !== "Never" && isatty(STANDARD_INPUT);
  if (interactiveMode === "Always" && !interactive) {
    throw new Error('its "interactiveMode" is Always, and standard input is not a terminal');
  }
  const { spawn } = await import("node:child_process");
  const info = { kind: "ExecCredential", apiVersion, spec: { cluster, interactive } };
  const child = spawn(command, args, {
    env: { ...env, KUBERNETES_EXEC_INFO: JSON.stringify(info) },
    // A child that inherits a pipe switches it to blocking, and a server's log must never block.
    stdio: [interactive ? "inherit" : "ignore", "pipe", log && !interactive ? "pipe" : "inherit"],
  });
  // Nothing waits for the end of this stream, as the plugin may leave an agent running that holds it.
  (child.stderr as Socket | null)?.unref().on("data", (chunk: Buffer) => {
    for (const line of chunk.toString().split(/\r?\n/)) if (line) log?.warning(`${command}: ${line}`);
  });
  const kill = (): void => {
    child.kill("SIGKILL");
    child.stdout?.destroy();
  };
  process.on("exit", kill);
  try {
    const ran = Promise.all([once(child, "exit"), readOutput(child.stdout ?? [])]);
    const [[status, signal], output] = await (interactive ? ran : withinTime(UNATTENDED_LIMIT_MS, "it", ran));
    if (status !== 0) throw new Error(signal ? `it was ended by ${signal}` : `it ended with status ${status}`);
    return output;
  } catch (cause) {
    const hint = isMissingFile(cause) && installHint ? `. ${installHint.trim().replace(/\s+/g, " ")}` : "";
    throw new Error(describeSystemError(cause) + hint, { cause });
  } finally {
    process.off("exit", kill);
    kill();
  }
}

async function readOutput(stdout: AsyncIterable<Buffer> | readonly Buffer[]): Promise<string> {
  const bytes = await readPast(MAX_CREDENTIAL_BYTES, stdout);
  if (bytes.length > MAX_CREDENTIAL_BYTES) throw new Error("it printed far more than a credential");
  return bytes.toString();
}

/** No error shows the output, as it holds secrets. */
function parseCredential(output: string, apiVersion: string): ExecCredential {
  const { kind, apiVersion: givenVersion, status } = parseObject(output);
  if (kind !== "ExecCredential") throw new Error("it did not print an ExecCredential in JSON");
  if (givenVersion !== apiVersion) {
    throw new Error(`it answered in ${quote(String(givenVersion))}, and the kubeconfig asks for ${apiVersion}`);
  }
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp: expiry } = Object(status);
  if (!token && !cert && !key) throw new Error("it gave neither a token nor a certificate");
  if (!cert !== !key) throw new Error("it gave only one of a certificate and its key");
  const expiresAtMs = expiry ? Date.parse(expiry) : Infinity;
  if (Number.isNaN(expiresAtMs)) throw new Error('its "expirationTimestamp" is not a time');
  const field = (value: unknown, name: string) => ({ text: String(value), label: `its "${name}"` });
  return {
    token: token ? readToken(field(token, "token")) : undefined,
    keyPair: cert ? readKeyPair(field(cert, "clientCertificateData"), field(key, "clientKeyData")) : undefined,
    expiresAtMs,
  };
}
