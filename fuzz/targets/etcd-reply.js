import assert from "node:assert/strict";
import { GrpcReply, ReplyRoom, TooLarge } from "../../src/plugins/etcd/grpc-reply.ts";
import { MalformedReply, readLease, readRange, readToken } from "../../src/plugins/etcd/messages.ts";
import { runAtOnce } from "../../src/scheduling/turns.ts";

const LIMIT = 3;
const field = (number, bytes) => Buffer.concat([Buffer.of((number << 3) | 2, bytes.length), Buffer.from(bytes)]);
const keyValue = field(2, Buffer.concat([field(1, "/skydns/a"), field(5, "{}"), Buffer.of(6 << 3, 0xff, 0xff, 0x01)]));
const framed = (message) => Buffer.concat([Buffer.of(0, 0, 0, 0, message.length), message]);

export const seeds = () =>
  [Buffer.concat([field(1, "\b\x01"), keyValue, keyValue]), Buffer.of(3 << 3, 60), field(2, "token.1")].flatMap(
    (message) => [message, framed(message)],
  );

const READERS = [
  (input) => {
    let count = 0;
    runAtOnce(readRange(input, LIMIT, () => assert.ok(++count <= LIMIT)));
  },
  (input) => assert.ok(Number.isInteger(readLease(input))),
  (input) => assert.doesNotMatch(readToken(input), /\s/),
  (input) => {
    const reply = new GrpcReply(new ReplyRoom());
    for (let at = 0; at < input.length; at += 3) reply.addData(input.subarray(at, at + 3));
    reply.addHeaders({ "grpc-status": "0", "grpc-message": input.toString("latin1") });
    assert.deepEqual(reply.finish(), input.subarray(5));
  },
];

/** Each reader gives a sound result, or one of the errors that name the fault. */
export function run(input) {
  for (const read of READERS) {
    try {
      read(input);
    } catch (error) {
      if (!(error instanceof MalformedReply || error instanceof TooLarge)) throw error;
    }
  }
}
