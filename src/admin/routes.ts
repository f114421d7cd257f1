// What the admin port does for each request. It is loaded with the first one.
import type { ServerResponse } from "node:http";
import { isLinkLocal, isLoopback } from "../dns/ip.ts";
import { formatName, ROOT } from "../dns/name.ts";
import type { Logger } from "../log/logger.ts";
import { askAs } from "../server/ask.ts";
import { thisHost } from "../server/host.ts";
import { type HttpAnswer, respond } from "../server/http-response.ts";
import type { Server } from "../server/server.ts";
import { censusJson } from "./census-report.ts";
import type { AdminCalls, Flushed } from "./protocol.ts";
import { isRoute, type RequestTo, type RouteName, readAdminRequest } from "./requests.ts";
import { streamTail } from "./tail-stream.ts";
import { inEveryThread } from "./thread-calls.ts";

/** For each route, at one time. */
const MAX_REQUESTS = 8;
const JSON_TYPE = { "content-type": "application/json" };

export interface Call {
  readonly server: Server;
  readonly log: Logger;
  readonly response: ServerResponse;
  /** Aborted when the client has left. */
  readonly signal: AbortSignal;
}

const ROUTES: { readonly [Name in RouteName]: (request: RequestTo<Name>, call: Call) => Promise<unknown> } = {
  async census({ seconds, clients }, { server, response }) {
    const reports = await inEveryThread(server, "census", seconds, clients);
    await respond(response, { status: 200, body: censusJson(reports, clients !== undefined), headers: JSON_TYPE });
  },

  tail: (filter, { server, response, signal }) =>
    streamTail(server, filter, response.setHeader("content-type", "application/x-ndjson"), signal),

  async cache({ name }, { server, response }) {
    const lists = await inEveryThread(server, "list", name);
    const entries = lists.flatMap((list, thread) => list.map((entry) => ({ ...entry, thread })));
    await respond(response, json<"cache">({ entries }));
  },

  async flush({ name, withSubdomains }, { server, log, response }) {
    const all = await inEveryThread(server, "flush", name, withSubdomains);
    const sum = (kind: keyof Flushed): number => all.reduce((total, flushed) => total + flushed[kind], 0);
    const [answer, denial, failure] = [sum("answer"), sum("denial"), sum("failure")];
    const what = !withSubdomains ? formatName(name) : name === ROOT ? "all names" : `the zone ${formatName(name)}`;
    log.info(`Cache flushed for ${what} (answers: ${answer}, denials: ${denial}, failures: ${failure})`);
    await respond(response, json<"flush">({ answer, denial, failure }));
  },

  async ask(request, { server, response }) {
    const own = thisHost()
      .addresses()
      .filter((ip) => !isLoopback(ip) && !isLinkLocal(ip));
    await respond(response, json<"ask">(await askAs(request, server.engine.serving?.configs ?? [], own)));
  },

  async profile(request, { response, signal }) {
    const file = await (await import("../profile/take.ts")).takeProfile(request, signal);
    response.setHeader("content-type", "application/octet-stream").end(file);
  },
};

const inProgress = new Map<ServerResponse, RouteName>();

/** Rejects with an InputError for a bad request. */
export async function answerRequest(route: string, body: string, call: Call): Promise<void> {
  const { response } = call;
  if (!isRoute(route)) return respond(response, { status: 404, body: "this server has no such route\n" });
  if (!makeRoom(route))
    return respond(response, { status: 429, body: `${MAX_REQUESTS} such requests are open already\n` });
  inProgress.set(response, route);
  await run(route, body, call).finally(() => inProgress.delete(response));
}

async function run<Name extends RouteName>(route: Name, body: string, call: Call): Promise<unknown> {
  return ROUTES[route](readAdminRequest(route, body), call);
}

/**
 * At the limit, a request whose reader has stopped is ended, or a few forgotten terminals would lock out whoever is on
 * call. A tail with nothing to send does not show whether it is read, so among tails the oldest is ended otherwise.
 */
function makeRoom(route: RouteName): boolean {
  const open = [...inProgress].flatMap(([response, other]) => (other === route && !response.destroyed ? response : []));
  if (open.length < MAX_REQUESTS) return true;
  const leaving = open.find(({ writableNeedDrain }) => writableNeedDrain) ?? (route === "tail" ? open[0] : undefined);
  leaving?.destroy();
  return leaving !== undefined;
}

function json<Name extends keyof AdminCalls>(reply: AdminCalls[Name]["reply"]): HttpAnswer {
  return { status: 200, body: JSON.stringify(reply), headers: JSON_TYPE };
}
