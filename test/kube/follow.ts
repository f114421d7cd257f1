import { onTestFinished } from "vitest";
import { listAndWatch } from "../../src/kube/list-watch.ts";

/** Follows ConfigMaps until the test ends, keeping each one's `data.value` by name. */
export function follow(client, resource, scope = {}) {
  const seen = { values: {}, lists: 0, heard: 0, lines: [] };
  let unconfirmed = new Set();
  const sink = {
    listStarted() {
      unconfirmed = new Set(Object.keys(seen.values));
    },
    upsert({ metadata, data }) {
      unconfirmed.delete(metadata.name);
      seen.values[metadata.name] = data.value;
    },
    remove: ({ metadata }) => delete seen.values[metadata.name],
    listed() {
      for (const name of unconfirmed) delete seen.values[name];
      seen.lists++;
    },
    heard: () => seen.heard++,
  };
  const at = (level) => (text) => seen.lines.push(`${level}: ${text}`);
  const log = { debug() {}, info: at("info"), warning: at("warning"), error: at("error") };
  const stop = new AbortController();
  const done = listAndWatch(client, resource, sink, { ...scope, log, signal: stop.signal });
  onTestFinished(() => {
    stop.abort();
    return done;
  });
  return seen;
}
