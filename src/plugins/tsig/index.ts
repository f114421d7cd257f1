import type { Plugin } from "../../server/plugin.ts";

export const tsig: Plugin = {
  name: "tsig",
  parse() {
    throw new Error("not built yet");
  },
};
