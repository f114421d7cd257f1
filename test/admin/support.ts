import { once } from "node:events";
import { request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { startPortolan } from "../support/process.ts";
import { freePort } from "../support/scratch.ts";

/** The real command with its admin port open. Takes what `startPortolan` does. */
export async function startWithAdmin(corefile, options = {}) {
  const adminPort = await freePort();
  const server = await startPortolan(corefile, { ...options, args: ["-admin", `127.0.0.1:${adminPort}`] });
  return { ...server, ...adminAt(adminPort), adminPort };
}

export function adminAt(port) {
  const post = async (route, body, { headers = { "portolan-admin": "1" }, method = "POST" } = {}) => {
    const outgoing = request({ host: "127.0.0.1", port, method, path: `/v1/${route}`, headers, agent: false });
    onTestFinished(() => void outgoing.destroy());
    outgoing.on("error", () => {}).end(typeof body === "string" ? body : JSON.stringify(body));
    return (await once(outgoing, "response"))[0].on("error", () => {});
  };
  return {
    post,
    async call(route, body) {
      const response = await post(route, body);
      const answer = await text(response);
      if (response.statusCode !== 200) throw new Error(`${response.statusCode} ${answer.trim()}`);
      return JSON.parse(answer);
    },
    /** Resolves, once the server listens, to the lines so far. */
    async tail(filter) {
      const lines = [];
      createInterface({ input: await post("tail", filter) })
        .on("line", (line) => line && lines.push(JSON.parse(line)))
        .on("error", () => {});
      return lines;
    },
  };
}

/** `sumBy(census.names, "name", "rcode")` gives `{ "a.test. NOERROR": 3 }`. */
export function sumBy(rows, ...fields) {
  const sums = {};
  for (const row of rows) {
    const key = fields.map((field) => row[field]).join(" ");
    sums[key] = (sums[key] ?? 0) + (fields.includes("name") ? row.queries : row.estimate);
  }
  return sums;
}
