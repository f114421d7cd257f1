// What a server in a test is given, whether it runs in this process or in its own.
import { ask } from "./client.ts";
import { freePort, scratchFolder } from "./scratch.ts";

/**
 * Text without a server block is put into one for ".". Keys without a port get `port`. Each `{$NAME_PORT}` that `env`
 * does not set gets a free port, found afterwards in `ports.NAME_PORT`.
 */
export async function prepareSetting(corefile, { files = {}, env = {} } = {}) {
  const cleanUps = [];
  const whole = (text) => (isWholeCorefile(text) ? text : `. {\n${text}\n}\n`);
  const { directory, write } = scratchFolder({ Corefile: whole(corefile), ...files }, (each) => cleanUps.push(each));
  const port = await freePort();
  const ports = {};
  for (const [, name] of corefile.matchAll(/\{\$(\w+_PORT)\}/g)) ports[name] ??= env[name] ?? (await freePort());
  const get = async (name, path) => {
    const response = await fetch(`http://127.0.0.1:${ports[name]}${path}`, { headers: { connection: "close" } });
    return { status: response.status, body: await response.text() };
  };
  return {
    port,
    ports,
    directory,
    env: Object.fromEntries(
      Object.entries({ PORT: port, ...ports, ...env }).map(([name, value]) => [name, `${value}`]),
    ),
    write: (name, text) => write(name, name === "Corefile" ? whole(text) : text),
    ask: (question, options) => ask(options?.port ?? port, question, options),
    /** `get("HEALTH_PORT", "/health")` */
    get,
    remove: () => cleanUps.pop()?.(),
  };
}

/** A server block's first word has a dot or a colon, or starts a snippet; a directive's name has none of these. */
function isWholeCorefile(text) {
  return /^\s*(#.*\s*)*(import |\S*[.:(])/.test(text);
}

/** The sum of the samples of `name` whose labels include `labels`. Undefined if there are none. */
export function metricIn(exposition, name, labels = {}) {
  const wanted = Object.entries(labels).map(
    ([label, value]) => new RegExp(`[{,]${label}=${escaped(JSON.stringify(value))}`),
  );
  const lines = exposition
    .split("\n")
    .filter((line) => line.split(/[{ ]/)[0] === name && wanted.every((each) => each.test(line)));
  return lines.length === 0 ? undefined : lines.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}

function escaped(text) {
  return text.replace(/\W/g, "\\$&");
}
