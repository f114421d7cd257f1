import { once } from "node:events";
import { createServer } from "node:http2";
import { PbfWriter } from "pbf";
import { onTestFinished } from "vitest";

/** A RangeResponse with `[KEY, VALUE, LEASE]` rows. */
export function rangeReply(rows) {
  const writer = new PbfWriter();
  for (const [key, value, lease] of rows) {
    writer.writeMessage(2, () => {
      writer.writeStringField(1, key);
      writer.writeStringField(5, JSON.stringify(value));
      if (lease) writer.writeVarintField(6, lease);
    });
  }
  return Buffer.from(writer.finish());
}

export function prefixFor(length) {
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(length, 1);
  return prefix;
}

/** For faults that a real etcd cannot be made to show. Each call goes to `onCall`, and into `calls`. */
export async function startScriptedEtcd(onCall = (_call) => {}, path = undefined) {
  const calls = [];
  const sessions = [];
  const server = createServer().on("session", (session) => sessions.push(session));
  server.on("stream", (stream, headers) => {
    stream.on("error", () => {}).resume();
    const begin = (bytes, status = 0) => {
      stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
      stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": status })).write(bytes);
      return stream;
    };
    const reply = (message) => begin(Buffer.concat([prefixFor(message.length), message])).end();
    calls.push({ method: headers[":path"].split("/").at(-1), stream, begin, reply });
    onCall(calls.at(-1));
  });
  await once(path ? server.listen(path) : server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const session of sessions) session.destroy();
    server.close();
  });
  return { url: path ? `unix://${path}` : `http://127.0.0.1:${server.address().port}`, calls, sessions };
}
