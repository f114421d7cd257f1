import { Duplex } from "node:stream";

/** How a stream of bytes is carried in frames. */
export interface Framing {
  wrap(bytes: Buffer): Buffer;
  /** The length of the frame that `received` begins with. Undefined until enough has come to tell. */
  measure(received: Buffer): number | undefined;
  /** The stream's bytes in a frame, if it has any. Null ends the stream, and an error fails it. */
  unwrap(frame: Buffer): Buffer | Error | null | undefined;
}

/** The stream that `connection` carries. While it is not read, neither is the connection, so TCP holds the peer back. */
export function framedStream(connection: Duplex, framing: Framing): Duplex {
  const stream = new Duplex({
    read: () => void connection.resume(),
    write: (bytes, _, done) => void connection.write(framing.wrap(bytes), done),
    destroy(error, done) {
      connection.destroy();
      done(error);
    },
  });
  let received: Buffer = Buffer.alloc(0);
  function receive(chunk: Buffer): void {
    received = Buffer.concat([received, chunk]);
    for (let length = framing.measure(received); length && length <= received.length; ) {
      const bytes = framing.unwrap(received.subarray(0, length));
      if (bytes === null || bytes instanceof Error) {
        connection.off("data", receive);
        if (bytes) stream.destroy(bytes);
        else stream.push(null);
        return;
      }
      if (bytes && !stream.push(bytes)) connection.pause();
      received = received.subarray(length);
      length = framing.measure(received);
    }
  }
  connection.on("data", receive).on("end", () => stream.push(null));
  connection.on("error", (error) => stream.destroy(error));
  return stream;
}
