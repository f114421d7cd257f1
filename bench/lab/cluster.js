// A real etcd and kube-apiserver. No controllers run, so only what is created here exists.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { NAMESPACES, namespace, namespaceOf, numberedServices, range } from "./objects.js";
import { CORES, Daemon, moveTo } from "./processes.js";
import { findProgram } from "./programs.js";
import { secondsUntil } from "./time.js";
import { nextPort, scratch, writeScratch } from "./workspace.js";

const WRITERS = 32;

function collectionOf({ apiVersion, kind, metadata }) {
  const scope = metadata.namespace ? `/namespaces/${metadata.namespace}` : "";
  return `/${apiVersion === "v1" ? "api" : "apis"}/${apiVersion}${scope}/${kind.toLowerCase().replace(/s$/, "se")}s`;
}

const pathOf = (object) => `${collectionOf(object)}/${object.metadata.name}`;

function launch(program, flags) {
  const words = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  return new Daemon(program, [findProgram(program), ...words], { cores: CORES.all });
}

export class Cluster {
  /** How many of the numbered Services exist. */
  services = 0;
  port = nextPort();
  certificateFile = scratch("certs", "apiserver.crt");
  keyFile = scratch("certs", "apiserver.key");
  #token = randomUUID();
  #agent = new Agent({ keepAlive: true, maxSockets: WRITERS });
  #etcdUrl = `http://127.0.0.1:${nextPort()}`;
  #authority;
  #etcd;
  #apiServer;

  static async start() {
    const cluster = new Cluster();
    await cluster.#start();
    return cluster;
  }

  async #start() {
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    writeScratch("accounts.key", privateKey.export({ type: "sec1", format: "pem" }));
    writeScratch("tokens.csv", `${this.#token},admin,admin,system:masters\n`);
    this.#etcd = launch("etcd", {
      "data-dir": scratch("etcd"),
      "listen-client-urls": this.#etcdUrl,
      "advertise-client-urls": this.#etcdUrl,
      "listen-peer-urls": `http://127.0.0.1:${nextPort()}`,
      "unsafe-no-fsync": true,
    });
    await this.startApiServer();
    await this.createAll(range(NAMESPACES, (i) => namespace(namespaceOf(i))));
  }

  async startApiServer() {
    this.#apiServer = launch("kube-apiserver", {
      "etcd-servers": this.#etcdUrl,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": this.port,
      "endpoint-reconciler-type": "none",
      "cert-dir": scratch("certs"),
      "token-auth-file": scratch("tokens.csv"),
      "authorization-mode": "RBAC",
      "service-account-key-file": scratch("accounts.key"),
      "service-account-signing-key-file": scratch("accounts.key"),
      "service-account-issuer": "https://kubernetes.default.svc",
      "service-cluster-ip-range": "10.96.0.0/12",
    });
    const isReady = async () => {
      this.#authority = readFileSync(this.certificateFile);
      await this.#call("GET", "/readyz");
      return this.#call("GET", "/api/v1/namespaces/default/services/kubernetes");
    };
    const check = () => {
      this.#etcd.assertRunning();
      this.#apiServer.assertRunning();
      return isReady().catch(() => false);
    };
    await secondsUntil("the API server is ready", check, { limitSeconds: 180, everyMs: 200 });
  }

  stopApiServer() {
    return this.#apiServer.stop();
  }

  moveTo(cores) {
    for (const { pid } of [this.#etcd, this.#apiServer]) moveTo(cores, pid);
  }

  /** Writes a kubeconfig and returns its path. Give a proxy's port to go through it. */
  kubeconfig(port = this.port) {
    const cluster = { server: `https://127.0.0.1:${port}`, "certificate-authority": this.certificateFile };
    const config = {
      apiVersion: "v1",
      kind: "Config",
      "current-context": "bench",
      clusters: [{ name: "bench", cluster }],
      users: [{ name: "bench", user: { token: this.#token } }],
      contexts: [{ name: "bench", context: { cluster: "bench", user: "bench" } }],
    };
    return writeScratch(`kubeconfig-${nextPort()}`, JSON.stringify(config));
  }

  create(object) {
    return this.#call("POST", collectionOf(object), object);
  }

  replace(object) {
    return this.#call("PUT", pathOf(object), object);
  }

  /** `operations` are those of a JSON Patch. */
  patch(object, operations, subresource = "") {
    return this.#call("PATCH", pathOf(object) + subresource, operations);
  }

  delete(object) {
    return this.#call("DELETE", pathOf(object));
  }

  async createAll(objects) {
    const queue = objects[Symbol.iterator]();
    const write = async () => {
      for (const object of queue) await this.create(object);
    };
    await Promise.all(range(WRITERS, write));
  }

  async growTo(services) {
    await this.createAll(numberedServices(this.services, services));
    this.services = services;
  }

  async #call(method, path, object) {
    const type = method === "PATCH" ? "application/json-patch+json" : "application/json";
    const headers = { authorization: `Bearer ${this.#token}`, "content-type": type };
    const options = { host: "127.0.0.1", port: this.port, agent: this.#agent, ca: this.#authority };
    const outgoing = request({ ...options, method, path, headers }).end(JSON.stringify(object));
    const [response] = await once(outgoing, "response");
    const body = (await response.toArray()).join("");
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${body}`);
    return body;
  }
}
