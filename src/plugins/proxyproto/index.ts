import type { Plugin } from "../../server/plugin.ts";

export const proxyproto: Plugin = {
  name: "proxyproto",
  parse() {
    throw new Error("not built yet");
  },
};
