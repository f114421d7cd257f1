// V8 knows our code by its place in a bundle, which tells a reader nothing.
import { readFile } from "node:fs/promises";
import { SourceMap, type SourceMapping } from "node:module";
import { eachInTurns } from "../scheduling/turns.ts";
import type { Frame, Sample } from "./samples.ts";

const BUNDLES = new URL(".", import.meta.url).href;

export interface SourcePlace {
  readonly file: string;
  /** From 1, or 0 if unknown. */
  readonly line: number;
}

/** Gives the place of each frame of `samples`. One without a map, such as Node's or a user's, stays where it is. */
export async function readSourceMaps(samples: readonly Sample[]): Promise<(frame: Frame) => SourcePlace> {
  const urls = new Set<string>();
  await eachInTurns(samples, ({ stack }) => stack.map(({ url }) => urls.add(url)));
  const maps = new Map<string, SourceMap>();
  for (const url of urls) {
    const text = url.startsWith(BUNDLES) && (await readFile(new URL(`${url}.map`), "utf8").catch(() => ""));
    if (text) maps.set(url, new SourceMap(JSON.parse(text)));
  }
  return ({ url, lineNumber, columnNumber }) => {
    const entry: Partial<SourceMapping> = maps.get(url)?.findEntry(lineNumber, columnNumber) ?? {};
    const { originalSource = url, originalLine = lineNumber } = entry;
    return { file: originalSource.replace(/^(\.\.\/|file:\/\/)/, ""), line: originalLine + 1 };
  };
}
