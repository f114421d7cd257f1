import type { Plugin } from "../../server/plugin.ts";

export const https: Plugin = {
  name: "https",
  parse() {
    throw new Error("not built yet");
  },
};
