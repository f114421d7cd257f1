// Portolan alone, on the stock Corefile in a cluster of 1,000 Services. Each file tells its method.
import { measureApiServer } from "./api-server.js";
import { measureOverload } from "./overload.js";
import { measureTcp } from "./tcp.js";
import { measureUpstreams } from "./upstreams.js";

export const failures = {
  programs: ["knotd"],
  steps: ({ services }) => [
    { subject: "failing upstreams", services, measure: measureUpstreams },
    { subject: "overload", services, measure: measureOverload },
    { subject: "bad TCP clients", services, measure: measureTcp },
    { subject: "a lost API server", services, measure: measureApiServer },
  ],
};
