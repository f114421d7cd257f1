import { createRequire } from "node:module";

// From Node 22 on, importing node:http as a module evaluates its lazy exports, and so loads all of `fetch`: 10 MiB.
const load = createRequire(import.meta.url);

export function nodeHttp(): typeof import("node:http") {
  return load("node:http");
}

export function nodeHttps(): typeof import("node:https") {
  return load("node:https");
}
