// What only a running server can show: that the kubelet's probes and a client's queries would be answered.
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { exchangeOnce } from "../client/exchange-once.ts";
import { overTcp } from "../client/tcp.ts";
import { overUdp } from "../client/udp.ts";
import { Flag, RCODES, Rcode, RecordClass, RecordType } from "../dns/codes.ts";
import { formatIp, formatSocketAddress, type Ip, type SocketAddress } from "../dns/ip.ts";
import { message } from "../dns/message.ts";
import { formatName, type Name } from "../dns/name.ts";
import { fetchText } from "../net/fetch-text.ts";

export interface Trial {
  /** Where others reach this machine. A server that is bound to loopback must not pass. */
  readonly address: Ip;
  readonly dnsPort: number;
  readonly readyPort: number | undefined;
  readonly healthPort: number | undefined;
  readonly probes: readonly Name[];
  /** How long the server may take to become ready. */
  readonly timeoutMs: number;
}

/** Resolves to what is wrong, if anything. */
type Check = () => Promise<string | undefined>;

const RETRY_MS = 250;
/** Outlasts the 5 s for which a failure is cached, so that one lost packet fails no trial. */
const PROBE_PATIENCE_MS = 8000;
const REPLY_TIMEOUT_MS = 5000;

/** The first reason why the server that runs here is not fit to serve. */
export async function findUnfitness(trial: Trial): Promise<string | undefined> {
  const { address, dnsPort, readyPort, healthPort, probes, timeoutMs } = trial;
  const at = (port: number): SocketAddress => ({ address, port });
  for (const [plugin, port] of Object.entries({ DNS: dnsPort, health: healthPort, ready: readyPort })) {
    if (port && !(await isListening(at(port)))) return `no block serves ${plugin} at ${formatSocketAddress(at(port))}`;
  }
  const unready = readyPort && (await persist(timeoutMs, () => endpointProblem(at(readyPort), "/ready")));
  if (unready) return unready;
  const unhealthy = healthPort && (await endpointProblem(at(healthPort), "/health"));
  if (unhealthy) return unhealthy;
  const lookups = probes.map((name) => persist(PROBE_PATIENCE_MS, () => lookupProblem(at(dnsPort), name)));
  return (await Promise.all(lookups)).find(Boolean);
}

async function persist(forMs: number, check: Check): Promise<string | undefined> {
  const deadlineMs = performance.now() + forMs;
  for (;;) {
    const problem = await check();
    if (!problem || performance.now() >= deadlineMs) return problem;
    await sleep(RETRY_MS);
  }
}

async function isListening({ address, port }: SocketAddress): Promise<boolean> {
  const socket = connect(port, formatIp(address));
  try {
    await once(socket, "connect");
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

async function endpointProblem(server: SocketAddress, path: string): Promise<string | undefined> {
  const answer = await fetchText(server, path, AbortSignal.timeout(REPLY_TIMEOUT_MS));
  if (!answer) return `${path} does not answer`;
  if (answer.status === 200) return undefined;
  const isWaiting = path === "/ready" && answer.status === 503;
  return isWaiting ? `the server is not ready: it waits for ${answer.text.trim()}` : `${path} answers ${answer.status}`;
}

/** A name resolves if it has an address of either family. */
async function lookupProblem(server: SocketAddress, name: Name): Promise<string | undefined> {
  for (const type of [RecordType.A, RecordType.AAAA]) {
    const query = message({ flags: Flag.RD, question: { name, type, class: RecordClass.IN } });
    const options = { timeoutMs: REPLY_TIMEOUT_MS };
    // As clients do, since the server asks its upstreams in the way that it was asked.
    let result = await exchangeOnce(overUdp(server), query, options);
    if (result.kind === "reply" && result.message.flags & Flag.TC) {
      result = await exchangeOnce(overTcp(server), query, options);
    }
    if (result.kind === "failure") return `${formatName(name)} gets no reply: ${result.problem}`;
    const { rcode, answer } = result.message;
    if (rcode !== Rcode.NOERROR) return `${formatName(name)} does not resolve: ${RCODES.format(rcode)}`;
    if (answer.some((record) => record.type === type)) return undefined;
  }
  return `${formatName(name)} has no address`;
}
