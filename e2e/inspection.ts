// top, tail and cache on kubeadm's two replicas, with nothing changed but the image.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { scratchFolder } from "../test/support/scratch.ts";
import { apply, getJson, IMAGE, KUBECONFIG, kubectl, NODE, rolledOut, script } from "./cluster.ts";
import { addressOf, ask, askAt, eventually } from "./lookups.ts";

const PLUGIN = fileURLToPath(new URL("../bin/kubectl-portolan.js", import.meta.url));
const RBAC = "rbac.authorization.k8s.io";
const labels = { app: "flood" };

export function testInspection() {
  describe("kubectl portolan", () => {
    const { directory, write } = scratchFolder({}, afterAll);
    symlinkSync(PLUGIN, join(directory, "kubectl-portolan"));

    function portolan(args, kubeconfig = KUBECONFIG) {
      const env = { ...process.env, KUBECONFIG: kubeconfig, PATH: directory + delimiter + process.env.PATH };
      let child = null;
      const ended = new Promise((resolve) => {
        child = execFile("kubectl", ["portolan", ...args.split(" ")], { env }, (error, stdout, stderr) =>
          resolve({ status: error?.code ?? 0, stdout, stderr }),
        );
      });
      return Object.assign(ended, { child });
    }

    /** The kubeconfig of someone who may list the Pods of kube-system, and use these verbs on pods/portforward. */
    async function userWith(name, verbs) {
      const metadata = { name: `e2e-${name}`, namespace: "kube-system" };
      const rule = (resource, verbs) => ({ apiGroups: [""], resources: [resource], verbs });
      const rules = [rule("pods", ["list"]), ...verbs.map((verb) => rule("pods/portforward", [verb]))];
      const roleRef = { apiGroup: RBAC, kind: "Role", name: metadata.name };
      const subjects = [{ apiGroup: RBAC, kind: "User", name }];
      await apply(
        { apiVersion: `${RBAC}/v1`, kind: "Role", metadata, rules },
        { apiVersion: `${RBAC}/v1`, kind: "RoleBinding", metadata, roleRef, subjects },
      );
      const config = parse(await kubectl("config", "view", "--minify", "--flatten"));
      config.users[0].user.as = name;
      return write(name, JSON.stringify(config));
    }

    beforeAll(async () => {
      const containers = [{ name: "main", image: IMAGE, command: script("flood") }];
      const template = { metadata: { labels }, spec: { terminationGracePeriodSeconds: 0, containers } };
      await apply({
        apiVersion: "apps/v1",
        kind: "Deployment",
        metadata: { namespace: "e2e-shop", name: "flood" },
        spec: { selector: { matchLabels: labels }, template },
      });
      await rolledOut("e2e-shop", "deployment/flood");
    });
    afterAll(() => kubectl("delete", "-n", "e2e-shop", "deployment/flood", "--wait=false"));

    test("top names the Deployment that floods, and says that its queries are search-list misses", async () => {
      await eventually(async () => {
        const { stdout, stderr } = await portolan("top");
        expect(stderr).toBe("");
        expect(stdout).toMatch(/on 2 replicas\n\nWORKLOAD.*\ne2e-shop\/flood +Deployment /);
        expect(stdout).toMatch(/Deployment e2e-shop\/flood: \d+% of its queries are search-list misses/);
      });
    });

    test("tail --pod shows that Pod alone", async () => {
      const tail = portolan("tail --pod client -n e2e-shop --count 3 -o json");
      await once(tail.child.stderr, "data");
      await ask("resolve4", "one.example", "two.example", "three.example");
      const lines = (await tail).stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
      const client = await addressOf("e2e-shop", "pod/client");
      const expected = { pod: "e2e-shop/client", client, replica: expect.stringMatching(/^coredns-/) };
      expect(lines).toMatchObject([expected, expected, expected]);
      expect(lines.map(({ name }) => name).sort()).toEqual(["one.example.", "three.example.", "two.example."]);
    });

    test("cache flush makes a changed outside name right on every replica", async () => {
      const { items } = await getJson("pods", "-n", "kube-system", "-l", "k8s-app=kube-dns");
      const answers = async () =>
        (await Promise.all(items.map(({ status }) => askAt(status.podIP, "resolve4", "moving.example")))).flat(2);
      expect(await answers()).toEqual(["192.0.2.53", "192.0.2.53"]);
      const move = 'process.kill(1, "SIGUSR2")';
      await kubectl("exec", "-n", "e2e-shop", "upstream", "--", NODE, "-e", move);
      expect(await answers()).toEqual(["192.0.2.53", "192.0.2.53"]);

      expect(await portolan("cache flush moving.example")).toMatchObject({ status: 0, stderr: "" });
      expect(await answers()).toEqual(["198.51.100.53", "198.51.100.53"]);
    });

    // The first is a POST for SPDY, and the second a WebSocket.
    test.for(["create", "get"])("the verb %s on pods/portforward is enough", async (verb) => {
      const { status, stdout, stderr } = await portolan("top -o json", await userWith(verb, [verb]));
      expect(status).toBe(0);
      expect(JSON.parse(stdout).replicas).toHaveLength(2);
      expect(JSON.parse(stdout).rows[0].key).toMatch(/^[\d.]+$/);
      expect(stderr).toMatch(/^warning: clients stay addresses: .*\n$/);
    });

    test("without that right there is one line that names it", async () => {
      const { status, stderr } = await portolan("cache flush --all", await userWith("reader", []));
      expect(status).toBe(1);
      expect(stderr).toMatch(/^coredns-\S+, coredns-\S+: you may not create pods\/portforward in kube-system.*\n$/);
    });
  });
}
