import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { checkCorefile } from "../../src/check/index.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { queryFor } from "../support/client.ts";
import { serve } from "../support/serve.ts";

const REQUEST = `GET /dns-query?dns=${encodeMessage(queryFor("a.test")).toString("base64url")} HTTP/1.1\r\nhost: a\r\n\r\n`;
const corefile = (lines) => `https://.:{$PORT} {\n${lines}\ntimeouts {\nidle 1h\n}\nwhoami\n}`;
const limit = (count) => `https {\nmax_connections ${count}\n}`;
const closedAtLimit = (server) => server.metric("portolan_dropped_total", { reason: "https_connections" }) ?? 0;

/** Each has had a response before the next is opened. */
async function openConnections({ port }, count) {
  const sockets = [];
  onTestFinished(() => sockets.forEach((socket) => void socket.destroy()));
  while (sockets.length < count) {
    const socket = connect(port, "127.0.0.1");
    sockets.push(socket);
    socket.write(REQUEST);
    expect(`${await once(socket, "data")}`).toMatch(/^HTTP\/1.1 200/);
  }
  return sockets;
}

test.for([
  { lines: "https", closed: 3 },
  { lines: limit(202), closed: 1 },
  { lines: limit(0), closed: 0 },
])("$lines closes $closed of 203 connections", async ({ lines, closed }) => {
  const server = await serve(corefile(lines));
  await openConnections(server, 203);
  expect(closedAtLimit(server)).toBe(closed);
});

test("after a reload that lowers the limit, the next connection makes the longest idle ones go", async () => {
  const server = await serve(corefile(limit(5)));
  const sockets = await openConnections(server, 4);
  await server.reload(corefile(limit(2)));
  await openConnections(server, 1);
  await expect.poll(() => sockets.map(({ destroyed }) => destroyed)).toEqual([true, true, true, false]);
});

test.for([
  ["https 100", "takes no arguments"],
  [limit(-1), "is not in range"],
  [limit("many"), "is not a whole number"],
  [limit(""), "takes 1 argument"],
  [limit("0\nmax_connections 0"), "Corefile:4: max_connections is already set"],
  [`${limit(1)}\n${limit(2)}`, "Corefile:6: max_connections is already set"],
  ["https {\nmax_conections 1\n}", 'did you mean "max_connections"'],
])("refuses %j", ([lines, message]) => expect(serve(corefile(lines))).rejects.toThrow(message));

test("warns in a block that it cannot affect", async () => {
  expect(JSON.stringify(await checkCorefile(`. {\n${limit(1)}\nwhoami\n}`))).toContain("without an https:// key");
});
