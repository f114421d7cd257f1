// portolan compare, from outside the cluster, against the real CoreDNS behind kube-dns.
import { expect, test } from "vitest";
import { portolan } from "../test/pod/support.ts";
import { getJson, KUBECONFIG } from "./cluster.ts";

async function compare(args, files = {}) {
  const { status, json } = await portolan(`compare --old svc/kube-dns -o json ${args}`.trim(), files, {
    env: { KUBECONFIG },
  });
  const { same, differences } = json();
  const unexpected = differences.filter(({ known }) => known === null).map(({ name, type }) => `${name} ${type}`);
  return { status, same, unexpected };
}

/** `installed` is the Service of a Portolan that runs beside CoreDNS. */
export function testComparison(installed) {
  test("compare finds a planted difference, and otherwise only known ones", async () => {
    const { data } = await getJson("-n", "kube-system", "configmap/coredns");
    const planted =
      "template IN AAAA ledger.e2e-billing.svc.cluster.local {\n rcode REFUSED\n match ^ledger\n fallthrough\n}";
    const Corefile = data.Corefile.replace("ready", `ready\n${planted}`);
    const [inside, beside, changed] = await Promise.all([
      compare(""),
      compare(`--new ${installed}`),
      compare("-conf Corefile", { Corefile }),
    ]);
    expect(inside).toMatchObject({ status: 0, unexpected: [] });
    expect(beside).toMatchObject({ status: 0, unexpected: [] });
    expect(changed).toMatchObject({ status: 1, unexpected: ["ledger.e2e-billing.svc.cluster.local. AAAA"] });
    expect(Math.min(inside.same, beside.same, changed.same)).toBeGreaterThan(80);
  });
}
