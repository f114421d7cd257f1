import type { Plugin } from "../../server/plugin.ts";

export const dnssec: Plugin = {
  name: "dnssec",
  parse() {
    throw new Error("not built yet");
  },
};
