import type { Plugin } from "../../server/plugin.ts";

export const secondary: Plugin = {
  name: "secondary",
  parse() {
    throw new Error("not built yet");
  },
};
