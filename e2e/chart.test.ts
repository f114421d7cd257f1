import { afterAll, beforeAll } from "vitest";
import { DNS_ADDRESS, IMAGE, run } from "./cluster.ts";
import { dnsAnswers, testLookups, testRollout } from "./lookups.ts";

const RELEASE = ["portolan", "--namespace", "kube-system", "--wait"];

beforeAll(async () => {
  const [, repository, tag, digest] = /^(.+?)(?::([\w.-]+))?(?:@(.+))?$/.exec(IMAGE);
  const values = { image: { repository, tag, digest }, service: { clusterIP: DNS_ADDRESS }, fullnameOverride: "dns" };
  await run("helm", ["install", ...RELEASE, "deploy/chart", "--values", "-"], JSON.stringify(values));
  await dnsAnswers();
});

afterAll(() => run("helm", ["uninstall", ...RELEASE]));

testLookups();
testRollout("kube-system", "deployment/dns", "app.kubernetes.io/instance=portolan");
