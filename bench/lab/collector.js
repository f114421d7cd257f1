// A dnstap collector that only counts. The real tool would take the load's core, and fall behind.
import { once } from "node:events";
import { createServer } from "node:net";

const CONTENT_TYPE = "protobuf:dnstap.Dnstap";
const [ACCEPT, READY] = [1, 4];

function acceptFrame() {
  const frame = Buffer.alloc(20 + CONTENT_TYPE.length);
  for (const [at, word] of [0, frame.length - 8, ACCEPT, 1, CONTENT_TYPE.length].entries()) {
    frame.writeUInt32BE(word, 4 * at);
  }
  frame.write(CONTENT_TYPE, 20);
  return frame;
}

export async function startCollector(lab, path) {
  const collector = { messages: 0 };
  const server = createServer((socket) => {
    let rest = Buffer.alloc(0);
    socket.on("error", () => {});
    socket.on("data", (chunk) => {
      const bytes = Buffer.concat([rest, chunk]);
      let at = 0;
      while (at + 12 <= bytes.length) {
        const length = bytes.readUInt32BE(at);
        const end = length > 0 ? at + 4 + length : at + 8 + bytes.readUInt32BE(at + 4);
        if (end > bytes.length) break;
        if (length > 0) collector.messages++;
        else if (bytes.readUInt32BE(at + 8) === READY) socket.write(acceptFrame());
        at = end;
      }
      rest = bytes.subarray(at);
    });
  });
  await once(server.listen(path), "listening");
  lab.defer(() => server.close());
  return collector;
}
