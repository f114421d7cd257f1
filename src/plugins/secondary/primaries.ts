import { connect } from "node:net";
import { SignedConnection } from "../../client/signed-connection.ts";
import { socketEnds } from "../../client/tcp.ts";
import { ErrorReply } from "../../client/transfer.ts";
import { Rcode, RecordClass, RecordType } from "../../dns/codes.ts";
import { formatSocketAddress, type SocketAddress } from "../../dns/ip.ts";
import { message } from "../../dns/message.ts";
import { type LowerName, lowerName } from "../../dns/name.ts";
import { serialOf } from "../../dns/record.ts";
import { TsigError, type TsigKey } from "../../dns/tsig.ts";
import { MemoryShortage } from "../../memory/guard.ts";
import { unlessAborted } from "../../scheduling/waiting.ts";
import { messageOf } from "../../text/printable.ts";

const CONNECT_MS = 2000;
const SILENCE_MS = 5000;

type Exchange<Result> = (connection: SignedConnection, address: string) => Promise<Result>;

/** The servers of one directive, and the keys with which they are asked. */
export class Primaries {
  constructor(
    private readonly addresses: readonly SocketAddress[],
    private readonly keyName: LowerName | undefined,
    private readonly keys: () => readonly TsigKey[],
  ) {}

  /** Has the exchange with each in order, until one succeeds. Otherwise rejects with what went wrong at each. */
  async first<Result>(exchange: Exchange<Result>, signal: AbortSignal): Promise<Result> {
    const problems: string[] = [];
    for (const address of this.addresses) {
      try {
        return await this.withEachKey(address, exchange, signal);
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof MemoryShortage) throw error;
        problems.push(`${formatSocketAddress(address)}: ${messageOf(error)}`);
      }
    }
    throw new Error(problems.join("; "));
  }

  /** With a key's name, nothing is ever asked unsigned. Without one, the keys are for a server that refuses. */
  private async withEachKey<Result>(
    address: SocketAddress,
    exchange: Exchange<Result>,
    signal: AbortSignal,
  ): Promise<Result> {
    const { keyName } = this;
    const keys = keyName ? this.keys().filter(({ name }) => name === keyName) : [undefined, ...this.keys()];
    const refusals = new Map<LowerName | undefined, string>();
    for (const key of keys) {
      signal.throwIfAborted();
      const dial = () => connect(socketEnds(address, undefined));
      const connection = new SignedConnection({ dial, key, connectMs: CONNECT_MS, silenceMs: SILENCE_MS });
      try {
        return await unlessAborted(signal, exchange(connection, formatSocketAddress(address)));
      } catch (error) {
        if (!isRefusal(error)) throw error;
        if (!refusals.has(key?.name)) refusals.set(key?.name, messageOf(error));
      } finally {
        connection.close();
      }
    }
    throw new Error([...new Set(refusals.values())].join("; ") || "tsig no longer has the key");
  }
}

/** BIND says REFUSED to a client without the right key, and Knot says NOTAUTH. */
function isRefusal(error: unknown): boolean {
  if (error instanceof ErrorReply) return error.rcode === Rcode.REFUSED || error.rcode === Rcode.NOTAUTH;
  return error instanceof TsigError;
}

export async function askForSerial(connection: SignedConnection, origin: LowerName): Promise<number> {
  const question = { name: origin, type: RecordType.SOA, class: RecordClass.IN };
  const { rcode, answer } = await connection.exchange(message({ question }));
  if (rcode !== Rcode.NOERROR) throw new ErrorReply(rcode);
  const soa = answer.find(({ name, type }) => type === RecordType.SOA && lowerName(name) === origin);
  if (!soa) throw new Error("the server did not answer with the zone's SOA; check that it has the zone");
  return serialOf(soa);
}
