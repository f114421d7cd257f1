import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { KubeClient } from "../../src/kube/client.ts";
import { endpointCredentials, inClusterCredentials } from "../../src/kube/credentials.ts";
import { kubeconfigCredentials } from "../../src/kube/kubeconfig.ts";
import { NAMESPACES } from "../../src/kube/resources.ts";
import { describeWithApiServer, startApiServer } from "../support/api-server.ts";
import { describeWithOpenssl } from "../support/certificates.ts";
import { pki } from "./pki.ts";

const folder = mkdtempSync(join(tmpdir(), "portolan-credentials-"));
afterAll(() => rmSync(folder, { recursive: true }));

function write(name, text) {
  const file = join(folder, name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text, { mode: 0o700 });
  return file;
}

function kubeconfig(cluster, user, name = "one") {
  return stringify({
    "current-context": name,
    clusters: [{ name, cluster: { server: `https://${name}.example`, ...cluster } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace: name } }],
  });
}

function clientOf(credentials) {
  const client = new KubeClient(credentials);
  onTestFinished(() => client.close());
  return client;
}

describeWithApiServer("credentials on a real API server", () => {
  let api: Awaited<ReturnType<typeof startApiServer>>;
  const REVIEWS = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview", plural: "selfsubjectreviews" };
  const whoIs = async (client) => (await client.create(REVIEWS, { metadata: {} })).status.userInfo.username;

  beforeAll(async () => {
    api = await startApiServer();
    copyFileSync(api.caFile, join(folder, "ca.crt"));
  });
  afterAll(() => api?.close());

  async function connect(cluster, user) {
    const text = kubeconfig({ server: api.url, "certificate-authority": "ca.crt", ...cluster }, user);
    return clientOf(await kubeconfigCredentials({ file: write("config", text) }));
  }

  test.for([
    {
      source: "a Pod's token",
      open: () =>
        clientOf(
          inClusterCredentials(
            { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: String(api.port) },
            folder,
          ),
        ),
    },
    { source: "a kubeconfig's tokenFile", open: () => connect({}, { tokenFile: "token" }) },
  ])("$source is followed as it rotates", async ({ open }) => {
    write("token", `${api.adminToken}\n`);
    const client = await open();
    expect(await whoIs(client)).toBe("admin");
    write("token", "expired");
    await expect(whoIs(client)).rejects.toMatchObject({ fault: "unauthorized" });
    rmSync(join(folder, "token"));
    await expect(whoIs(client)).rejects.toMatchObject({ fault: "unauthorized" });
    write("token", await api.tokenFor("rotated", []));
    expect(await whoIs(client)).toBe("system:serviceaccount:default:rotated");
  });

  test("the server is trusted by an inline CA or by consent, and under no other name", async () => {
    const tryWith = async (cluster) =>
      whoIs(await connect({ "certificate-authority": "", ...cluster }, { token: api.adminToken }));
    const inline = { "certificate-authority-data": readFileSync(api.caFile, "base64") };
    expect(await tryWith(inline)).toBe("admin");
    expect(await tryWith({ "insecure-skip-tls-verify": true })).toBe("admin");
    expect(await tryWith({ ...inline, "tls-server-name": "kubernetes.default" })).toBe("admin");
    await expect(tryWith({ ...inline, "tls-server-name": "other.example" })).rejects.toThrow("altnames");
    await expect(tryWith({})).rejects.toThrow("certificate");
  });

  test("a user may act as another", async () => {
    expect(await whoIs(await connect({}, { token: api.adminToken, as: "jane" }))).toBe("jane");
    const other = { as: "joe", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": { "x.test/scope": ["c"] } };
    const review = await (await connect({}, { token: api.adminToken, ...other })).create(REVIEWS, { metadata: {} });
    const groups = ["a", "b", "system:authenticated"];
    expect(review.status.userInfo).toMatchObject({ uid: "7", groups, extra: { "x.test/scope": ["c"] } });
  });

  test("an exec plugin beside the kubeconfig gives the token", async () => {
    const apiVersion = "client.authentication.k8s.io/v1";
    const credential = JSON.stringify({ apiVersion, kind: "ExecCredential", status: { token: "%s" } });
    write("bin/login", `#!/bin/sh\nprintf '${credential}' "$TOKEN"\n`);
    const exec = { apiVersion, command: "bin/login", env: [{ name: "TOKEN", value: api.adminToken }] };
    expect(await whoIs(await connect({}, { exec }))).toBe("admin");
    await expect(whoIs(await connect({}, { exec: { ...exec, command: "bin/absent" } }))).rejects.toMatchObject({
      fault: "credentials",
    });
  });
});

describe("a kubeconfig", () => {
  const ONE = kubeconfig({}, { token: "secret" });

  async function summary(choice) {
    const { server, namespace, headers } = (await kubeconfigCredentials(choice)).access();
    return [server.host, namespace, headers.Authorization].join(" ");
  }

  test.for([
    ["with CRLF and a BOM", `\ufeff${ONE.replaceAll("\n", "\r\n")}`],
    ["with comments and document marks", `# Ours\n---\n${ONE}\n---\n`],
    ["without a scheme", ONE.replace("https://", "")],
  ])("is read %s", async ([, text]) => {
    expect(await summary({ file: write("config", text) })).toBe("one.example one Bearer secret");
  });

  test("is merged from KUBECONFIG, where the first to define a name wins", async () => {
    const texts = [ONE, kubeconfig({}, { token: "late" }), kubeconfig({}, { username: "a", password: "b" }, "two")];
    const env = {
      KUBECONFIG: [join(folder, "absent"), ...texts.map((text, at) => write(`part-${at}`, text))].join(delimiter),
    };
    expect(await summary({ env })).toBe("one.example one Bearer secret");
    expect(await summary({ env, context: "two" })).toBe("two.example two Basic YTpi");
  });

  test("is found in the home folder", async () => {
    write(".kube/config", ONE);
    expect(await summary({ env: { HOME: folder } })).toBe("one.example one Bearer secret");
  });

  describeWithOpenssl("with a client certificate", () => {
    test("takes it from a file or inline", async () => {
      const { cert, key } = pki("alice");
      write("client.crt", cert);
      const file = write(
        "config",
        kubeconfig({}, { "client-certificate": "client.crt", "client-key-data": btoa(key) }),
      );
      expect((await kubeconfigCredentials({ file })).access()).toMatchObject({ cert, key });
    });
  });

  test.for([
    ["is this a kubeconfig?", ""],
    ['did you mean "one"?', ONE.replace("context: one", "context: ome")],
    ['no "server"', kubeconfig({ server: "" }, {})],
    ['"proxy-url" is not the URL of a proxy', kubeconfig({ "proxy-url": "ftp://me:secret@proxy.example" }, {})],
    ["holds no usable certificate", kubeconfig({ "certificate-authority-data": "secret" }, {})],
    ['no "client-key"', kubeconfig({}, { "client-certificate": "client.crt" })],
    ["one line of ASCII", kubeconfig({}, { token: "secret\nmore" })],
    ['"exec" has no "command"', kubeconfig({}, { exec: {} })],
    ['"apiVersion" of "exec" is missing', kubeconfig({}, { exec: { command: "login" } })],
    ['use an "exec" plugin', kubeconfig({}, { "auth-provider": { name: "gcp" } })],
    ['"token" is not a string', kubeconfig({}, { token: 12 })],
    ['"user" is not a mapping', kubeconfig({}, "secret")],
    ['"exec" is not a mapping', kubeconfig({}, { exec: "login secret" })],
    ['an item of "args" is not a string', kubeconfig({}, { exec: { command: "login", args: [{ key: "secret" }] } })],
    ["is not true or false", kubeconfig({ "insecure-skip-tls-verify": "true" }, {})],
    ['two contexts named "a"', "current-context: a\ncontexts: [{name: a}, {name: a}]"],
    ["absent.crt: no such file", kubeconfig({ "certificate-authority": "absent.crt" }, {})],
    ["config:2: ", "users:\n- token: secret: b\n"],
  ])("is refused with %s", async ([message, text]) => {
    const error = await kubeconfigCredentials({ file: write("config", text) }).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: "InputError", message: expect.stringContaining(message) });
    expect(error.message).not.toContain("secret");
  });
});

test.for([
  { reply: "a login page", code: 200, body: "<html>Sign in</html>", fault: "malformed" },
  { reply: "JSON that is no list", code: 200, body: "{}", fault: "malformed" },
  {
    reply: "a list that is cut short",
    code: 200,
    body: '{"metadata":{"resourceVersion":"1"},"items":[',
    fault: "malformed",
  },
  { reply: "a redirect", code: 302, body: "", fault: "failed" },
])("$reply from a proxy is not taken for an empty list", async ({ code, body, fault }) => {
  const server = createServer((_, response) => response.writeHead(code).end(body)).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  const client = clientOf(endpointCredentials(`127.0.0.1:${server.address().port}`));
  await expect(client.list(NAMESPACES, {}, () => {})).rejects.toMatchObject({ fault });
});
