import type { Plugin } from "../../server/plugin.ts";

export const etcd: Plugin = {
  name: "etcd",
  parse() {
    throw new Error("not built yet");
  },
};
