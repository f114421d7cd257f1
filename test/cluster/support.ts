import { service } from "../support/cluster.ts";
import { startPortolan } from "../support/process.ts";
import { startUpstream } from "../support/upstream.ts";

export const PATIENT = { timeout: 25_000 };
export const AGE = "portolan_kubernetes_data_age_seconds";
export const inShop = (name, type = "A") => `${name}.shop.svc.cluster.local ${type}`;
export const reverse = (address) => `${address.split(".").reverse().join(".")}.in-addr.arpa PTR`;

/** The real process on a stock Corefile. Its upstream denies every name but example.com. */
export async function startStock(kubeconfig, { options = "", plugins = "", ...rest } = {}) {
  const upstream = await startUpstream(({ name }) =>
    name === "example.com."
      ? { answer: [`${name} 60 IN A 192.0.2.1`] }
      : { rcode: "NXDOMAIN", authority: [". 60 IN SOA ns. admin. 1 60 60 60 60"] },
  );
  const corefile = `. {
    health 127.0.0.1:{$HEALTH_PORT}
    ready 127.0.0.1:{$READY_PORT}
    prometheus 127.0.0.1:{$METRICS_PORT}
    kubernetes cluster.local in-addr.arpa ip6.arpa {
      kubeconfig ${kubeconfig}
      fallthrough in-addr.arpa ip6.arpa
      ttl 30
      ${options}
    }
    forward . ${upstream.address}
    cache 30
    ${plugins}
  }`;
  const server = await startPortolan(corefile, rest);
  return {
    ...server,
    corefile,
    upstream,
    /** The statuses of /health and /ready. */
    probes: async () => [
      (await server.get("HEALTH_PORT", "/health")).status,
      (await server.get("READY_PORT", "/ready")).status,
    ],
    requests: () => server.metric("coredns_kubernetes_rest_client_requests_total", { code: "200" }),
  };
}

/** More Services than fit one page of a list: bulk-0 at 10.97.0.0, and so on. */
export async function addManyServices(api, count = 520) {
  const all = Array.from({ length: count }, (_, n) => service(`bulk-${n}`, `10.97.${n >> 8}.${n & 255}`));
  await Promise.all([0, 1, 2, 3].map((lane) => api.apply(...all.filter((_, n) => n % 4 === lane))));
  return all;
}
