import type { Plugin } from "../../server/plugin.ts";

export const shed: Plugin = {
  name: "shed",
  parse() {
    throw new Error("not built yet");
  },
};
