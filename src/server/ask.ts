// Answers a query as it would be answered for some client, and tells how. Nothing is remembered, tapped or sampled.

import { Flag, Opcode, RCODES } from "../dns/codes.ts";
import { ANY_IPV4, ANY_IPV6, type Ip, isIpv4, parseIp, parseScopedIp, unmapIp } from "../dns/ip.ts";
import { DNS_PORT, type Message } from "../dns/message.ts";
import { isTransferType } from "../dns/record.ts";
import { packetOf } from "../net/packet.ts";
import type { Peer } from "../net/peer.ts";
import { InputError } from "../text/input-error.ts";
import { quote } from "../text/printable.ts";
import type { ListenerConfig } from "./listeners/listener.ts";
import { andThen, type Result } from "./outcome.ts";
import { deservesReply, readRequest } from "./request.ts";
import { encodeResponse } from "./response.ts";
import { NO_REPLY, type Recorder, type TraceEvent, type TraceStep } from "./trace-steps.ts";
import { endTransfer } from "./transfer.ts";

const CLIENT_PORT = 49152;

export interface AskRequest {
  /** A DNS message, in base64. */
  readonly query: string;
  /** The address to answer it for. */
  readonly client: string;
  readonly transport: "udp" | "tcp";
  /** The port that the client's query would reach. By default 53, or else the first that serves plain DNS. */
  readonly port?: number | undefined;
}

export interface Asked {
  /** In base64. Absent if the query is dropped. */
  readonly reply?: string | undefined;
  readonly steps: readonly TraceStep[];
}

/** `ownAddresses` are those at which a client could have reached a listener that names none. */
export async function askAs(
  { query: encoded, client, transport, port }: AskRequest,
  configs: readonly ListenerConfig[],
  ownAddresses: readonly Ip[] = [],
): Promise<Asked> {
  const { router, address } = listenerAt(port, configs);
  const packet = packetOf(Buffer.from(encoded, "base64"), peerOf(client, transport, address, ownAddresses));
  const request = deservesReply(packet) ? readRequest(packet) : undefined;
  if (!request || !isLookup(request)) throw new InputError("the message is not a lookup");

  const steps: TraceStep[] = [];
  const query = router.queryFor(request, packet);
  const recorder = new StepList(steps, 0);
  query.trace.recorder = recorder;
  const settled = await Promise.resolve(router.answer(query, undefined)).catch((error) => router.recover(error, query));
  const outcome = await recorder.noteAnswer(settled, query.trace);
  if (outcome.kind === "transfer") endTransfer(outcome);
  const reply = "rcode" in outcome ? encodeResponse(request, query, outcome) : undefined;
  return { reply: reply?.toString("base64"), steps };
}

function listenerAt(port: number | undefined, configs: readonly ListenerConfig[]): ListenerConfig {
  const plain = configs.filter(({ address }) => address.scheme === "dns");
  // Some distributions listen on another port, such as 5353, behind the Service's 53.
  const found = plain.find(({ address }) => address.port === (port ?? DNS_PORT)) ?? (port ? undefined : plain[0]);
  if (!found) throw new InputError(`no block serves plain DNS${port ? ` on port ${port}` : ""}`);
  return found;
}

function peerOf(
  client: string,
  transport: Peer["transport"],
  { host, port }: ListenerConfig["address"],
  ownAddresses: readonly Ip[],
): Peer {
  const written = parseIp(client);
  if (!written) throw new InputError(`${quote(client)} is not an IP address`);
  const address = unmapIp(written);
  const own = parseScopedIp(host)?.address ?? ownAddresses.find(({ length }) => length === address.length);
  const localAddress = own ?? (isIpv4(address) ? ANY_IPV4 : ANY_IPV6);
  return { transport, address, port: CLIENT_PORT, localAddress, localPort: port, scope: 0 };
}

/** A transfer or a NOTIFY is allowed by the sender's address, which is made up here. */
function isLookup({ flags, opcode, question }: Message): boolean {
  return !(flags & Flag.QR) && opcode === Opcode.QUERY && !isTransferType(question?.type);
}

class StepList implements Recorder {
  constructor(
    private readonly steps: TraceStep[],
    private readonly depth: number,
  ) {}

  note(event: TraceEvent): void {
    this.steps.push({ ...event, depth: this.depth });
  }

  noteAnswer(result: Result, trace: { readonly plugin: string }): Result {
    return andThen(result, (outcome) => {
      const rcode = "rcode" in outcome ? RCODES.format(outcome.rcode) : NO_REPLY;
      const problem = outcome.kind === "failure" && outcome.error;
      this.note({ kind: "answer", plugin: trace.plugin, rcode, ...(problem && { problem }) });
      return outcome;
    });
  }

  deeper(): Recorder {
    return new StepList(this.steps, this.depth + 1);
  }
}
