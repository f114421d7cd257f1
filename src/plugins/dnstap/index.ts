import type { Plugin } from "../../server/plugin.ts";

export const dnstap: Plugin = {
  name: "dnstap",
  parse() {
    throw new Error("not built yet");
  },
};
