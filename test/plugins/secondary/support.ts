import { expect } from "vitest";
import { Opcode } from "../../../src/dns/codes.ts";

export const PATIENCE = { timeout: 20_000, interval: 5 };

export const www = (last, origin = "a.test.") => [`www.${origin} 60 IN A 192.0.2.${last}`];

export const from = ({ port }, zones = "a.test", more = "") =>
  `secondary ${zones} {\ntransfer from 127.0.0.1:${port}\n${more}\n}`;

/** The last byte of the address of www, or else the response code. */
export async function served(server, origin = "a.test.") {
  const { rcode, answer } = await server.ask(`www.${origin}`);
  return answer[0] ? Number(answer[0].split(".").at(-1)) : rcode;
}

export const comesToServe = (server, expected, origin) =>
  expect.poll(() => served(server, origin), PATIENCE).toBe(expected);

export const comesToLog = (server, text) => expect.poll(() => server.log.join("\n"), PATIENCE).toMatch(text);

export const notify = (server, origin = "a.test.", options = {}) =>
  server.ask(`${origin} SOA`, { opcode: Opcode.NOTIFY, ...options });

/** `members` gives zones by id. */
export const catalogOf = (origin, members, ...more) => [
  `version.${origin} 0 IN TXT "2"`,
  ...Object.entries(members).map(([id, zone]) => `${id}.zones.${origin} 0 IN PTR ${zone}`),
  ...more,
];

/** A promise, and what resolves it. */
export function gate() {
  let open = null;
  const opened = new Promise((resolve) => (open = () => resolve("none")));
  return { opened, open };
}
