import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { parse, stringify } from "yaml";
import { KubeClient } from "../../src/kube/client.ts";
import { kubeconfigCredentials } from "../../src/kube/kubeconfig.ts";
import { NAMESPACES } from "../../src/kube/resources.ts";
import { describeWithOpenssl } from "../support/certificates.ts";
import { scratchFolder } from "../support/scratch.ts";
import { pki } from "./pki.ts";
import { kubeconfigOf, PATIENT, startScriptedApi } from "./scripted-api.ts";

const jwt = (seconds) => {
  const claims = JSON.stringify({ exp: Date.now() / 1000 + seconds });
  return `secret.${Buffer.from(claims).toString("base64url")}.signature`;
};
const BASIC = `Basic ${btoa("cli:secret%26more")}`;

/** Accepts each refresh token once. `issuer.reply` may give another status and body. */
async function startIssuer(tls) {
  const issuer = { issued: [], lifetime: 3600, accepts: (_form, { authorization }) => authorization === BASIC };
  const grant = (form, headers) => {
    if (!issuer.accepts(form, headers)) return [401, { error: "invalid_client" }];
    if (form.refresh_token !== `secret-${issuer.issued.length}`) return [400, { error: "invalid_grant" }];
    const count = issuer.issued.push(jwt(issuer.lifetime));
    return [200, { id_token: issuer.issued.at(-1), refresh_token: `secret-${count}` }];
  };
  const intercept = ({ plural, headers }, response) => {
    if (plural !== "token") return response.end(JSON.stringify({ token_endpoint: issuer.endpoint }));
    return text(response.req).then((body) => {
      const [code, fields] = issuer.reply?.() ?? grant(Object.fromEntries(new URLSearchParams(body)), headers);
      response.writeHead(code).end(JSON.stringify(fields));
    });
  };
  const { url, requests } = await startScriptedApi({ tls, intercept });
  return Object.assign(issuer, { url, requests, endpoint: `${url}/token` });
}

async function start({ fields = {}, print = (config) => stringify(config), tls } = {}) {
  const [issuer, api, folder] = [await startIssuer(tls), await startScriptedApi(), scratchFolder()];
  const sourceWith = (changes) => {
    const client = { "idp-issuer-url": `${issuer.url}/`, "client-id": "cli", "client-secret": "secret&more" };
    const config = { ...client, "id-token": jwt(-60), "refresh-token": "secret-0", ...changes };
    return print(JSON.parse(kubeconfigOf({ server: api.url }, { "auth-provider": { name: "oidc", config } })));
  };
  const source = sourceWith(fields);
  const file = folder.write("config", source);
  const warnings = [];
  /** Gives a function that makes a request, and returns the token that it carried. */
  const connect = async (path = file) => {
    const client = new KubeClient(await kubeconfigCredentials({ file: path, env: {} }));
    client.credentials.log = { info() {}, warning: (line) => warnings.push(line) };
    onTestFinished(() => client.close());
    return async () => {
      await client.list(NAMESPACES, {}, () => {});
      return api.requests.at(-1).headers.authorization.replace("Bearer ", "");
    };
  };
  const read = () => readFileSync(file, "utf8");
  const stored = () => parse(read()).users[0].user["auth-provider"].config;
  return { ...folder, issuer, file, source, sourceWith, warnings, connect, read, stored };
}

test.for([
  ["is used while it holds", jwt(3600)],
  ["that names no expiry is left to the API server", "opaque"],
])("an id-token %s", async ([, token]) => {
  const { issuer, connect } = await start({ fields: { "id-token": token } });
  expect(await (await connect())()).toBe(token);
  expect(issuer.requests).toEqual([]);
});

test("one about to expire is refreshed once for all clients, and only the tokens change in the file", async () => {
  const old = jwt(8);
  const print = (config) => `\ufeff# Mine\n${stringify(config, { indent: 4, lineWidth: 0 })}`.replaceAll("\n", "\r\n");
  const { issuer, connect, directory, file, source, read } = await start({ fields: { "id-token": old }, print });
  chmodSync(file, 0o640);
  const link = join(directory, "link");
  symlinkSync(file, link);
  const [one, other] = [await connect(link), await connect(link)];
  const used = [...(await Promise.all([one(), one(), other()])), await other()];
  expect(issuer.issued).toHaveLength(1);
  expect(new Set(used)).toEqual(new Set(issuer.issued));
  expect(read()).toBe(source.replace(old, `"${used[0]}"`).replace("secret-0", '"secret-1"'));
  expect([statSync(file).mode & 0o777, lstatSync(link).isSymbolicLink()]).toEqual([0o640, true]);
  expect(readdirSync(directory).sort()).toEqual(["config", "link"]);
});

test.for([
  ["YAML without an id-token", undefined, (config) => stringify(config), parse],
  ["YAML with an empty one", null, (config) => stringify(config, { nullStr: "" }), parse],
  [
    "YAML with a folded one",
    jwt(-1),
    (config) => stringify(config, { defaultStringType: "BLOCK_FOLDED", defaultKeyType: "PLAIN" }),
    parse,
  ],
  ["JSON without one", undefined, (config) => JSON.stringify(config, undefined, 2), JSON.parse],
])("tokens are saved in %s", async ([, token, print, parseBack]) => {
  const { issuer, connect, read, sourceWith } = await start({ fields: { "id-token": token }, print });
  await (await connect())();
  expect(parseBack(read())).toEqual(parse(sourceWith({ "id-token": issuer.issued[0], "refresh-token": "secret-1" })));
});

test("a file in UTF-16 stays so", async () => {
  const print = (config) => Buffer.from(`\ufeff# Café\n${stringify(config)}`, "utf16le");
  const { connect, file, source } = await start({ fields: { "id-token": undefined }, print });
  const token = await (await connect())();
  const saved = source
    .toString("utf16le")
    .replace(/( +)refresh-token: secret-0/, `$1id-token: "${token}"\n$1refresh-token: "secret-1"`);
  expect(readFileSync(file, "utf16le")).toBe(saved);
});

test("a file is left alone if the edit would change another field", async () => {
  const print = (config) => `${stringify(config).replace("secret-0", "&token secret-0")}copy: *token\n`;
  const { issuer, connect, read, source, warnings } = await start({ print });
  expect(await (await connect())()).toBe(issuer.issued[0]);
  expect([read(), warnings.length]).toEqual([source, 1]);
});

test("tokens that cannot be saved are used from memory, until the file has others", async () => {
  const { issuer, connect, write, source, sourceWith, warnings, read } = await start();
  const request = await connect();
  issuer.lifetime = 1;
  write("config", "{");
  expect(await request()).toBe(issuer.issued[0]);
  expect(read()).toBe("{");
  expect(warnings.at(-1)).toMatch(/^cannot save the new OIDC tokens in .*config: /);
  write("config", source);
  expect(await request()).toBe(issuer.issued[1]);
  expect(read()).toContain("secret-2");
  write("config", sourceWith({ "id-token": "from-kubectl" }));
  expect(await request()).toBe("from-kubectl");
  expect(warnings.join()).not.toContain("secret");
});

test("a sign-in during a refresh is not overwritten", async () => {
  const { issuer, connect, write, sourceWith, stored } = await start();
  issuer.reply = () => void write("config", sourceWith({ "id-token": "new", "refresh-token": "newer" }));
  const request = await connect();
  await request();
  expect([await request(), stored()["refresh-token"]]).toEqual(["new", "newer"]);
});

test("a lock that kubectl has left behind does not cost the tokens", async () => {
  const { connect, write, stored, directory } = await start();
  write("config.lock", "");
  await (await connect())();
  expect(stored()["refresh-token"]).toBe("secret-1");
  expect(readdirSync(directory)).toContain("config.lock");
});

test("no request goes out before the new tokens are saved", async () => {
  const { issuer, connect, write, stored } = await start();
  write("config.lock", "");
  const request = await connect();
  const first = request();
  await vi.waitUntil(() => issuer.issued.length > 0, PATIENT);
  await sleep(200);
  await request();
  expect(stored()["refresh-token"]).toBe("secret-1");
  await first;
});

test("the client is named in the form if the issuer refuses it in the header", async () => {
  const { issuer, connect } = await start();
  issuer.accepts = (form) => form.client_id === "cli" && form.client_secret === "secret&more";
  expect(await (await connect())()).toBe(issuer.issued[0]);
});

test("a new refresh token is saved even if no id-token comes with it", async () => {
  const { issuer, connect, stored } = await start();
  issuer.reply = () => [200, { refresh_token: "next" }];
  await expect((await connect())()).rejects.toThrow('gave no "id_token"');
  expect(stored()["refresh-token"]).toBe("next");
});

test.for([
  ["invalid_grant; sign in again", { "refresh-token": "secret-spent" }],
  ['no "refresh-token"', { "refresh-token": undefined }],
  ['no "client-id"', { "client-id": undefined }],
  ['"idp-issuer-url" is not an https URL', { "idp-issuer-url": "secret" }],
  ["refused (500)", {}, [500, { error: "secret-0", error_description: "secret-0" }]],
  ["must be one line of ASCII", {}, [200, { id_token: "secret\nmore" }]],
])("a refresh fails with %s, shows no secret, and is not repeated at once", async ([message, fields, reply]) => {
  const { issuer, connect, read, source } = await start({ fields });
  issuer.reply = () => reply;
  const request = await connect();
  const error = await request().catch((thrown) => thrown);
  expect(error).toMatchObject({ fault: "credentials", message: expect.stringContaining(message) });
  expect(error.message).not.toContain("secret");
  const { length } = issuer.requests;
  await expect(request()).rejects.toThrow(message);
  expect([issuer.requests.length, read()]).toEqual([length, source]);
});

describeWithOpenssl("an issuer with TLS", () => {
  const trusting = (name) => ({ tls: pki("api"), fields: { "idp-certificate-authority-data": btoa(pki(name).cert) } });

  test("is checked against its own authority", async () => {
    const [right, wrong] = [await start(trusting("cluster")), await start(trusting("sibling"))];
    expect(await (await right.connect())()).toBe(right.issuer.issued[0]);
    await expect((await wrong.connect())()).rejects.toThrow(/issuer at .* is unreachable: .*certificate/);
  });

  test("may not send the refresh token to plain HTTP", async () => {
    const [{ issuer, connect }, plain] = [await start(trusting("cluster")), await startIssuer()];
    issuer.endpoint = plain.endpoint;
    await expect((await connect())()).rejects.toThrow('"token_endpoint" is not an https URL');
    expect(plain.requests).toEqual([]);
  });
});
