import { startUpstream } from "./upstream.ts";

export const silence = () => undefined;

/** An upstream's `answer`, with an address that tells it from others. */
export function says(address) {
  return ({ name }) => ({ answer: [`${name} 60 IN A ${address}`] });
}

/** The address in a reply, or else its code. */
export function gist({ rcode, answer }) {
  return answer[0]?.split(/\s/).at(-1) ?? rcode;
}

/** What an upstream was asked, without health checks and loop probes. */
export function questionsTo(upstream) {
  return upstream.queries.filter(({ type }) => type !== "NS" && type !== "HINFO");
}

/** An upstream that keeps its replies back until `release` is called. */
export async function startHeldUpstream(answer = says("192.0.2.1")) {
  let release = null;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  return Object.assign(await startUpstream((asked) => released.then(() => answer(asked))), { release });
}

export function times(count, make) {
  return Array.from({ length: count }, (_, index) => make(index));
}

export function directive(upstreams, ...options) {
  return `forward . ${upstreams.map(({ address }) => address).join(" ")} {\n${options.join("\n")}\n}\n`;
}

/** Asks distinct questions, each after the reply to the one before, and gives their gists. */
export async function inTurn(server, count, options) {
  const gists = [];
  for (let index = 0; index < count; index++) gists.push(gist(await server.ask(`n${index}.example A`, options)));
  return gists;
}
