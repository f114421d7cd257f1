// An endpoint's sockets and queue outlive loads, under a key that holds only what they depend on.
import { resolve } from "node:path";
import type { BuiltInContext } from "../../server/context.ts";
import { tap } from "../../server/tap.ts";
import { InputError } from "../../text/input-error.ts";
import { messageOf } from "../../text/printable.ts";
import { Batch } from "./batch.ts";
import { Dialer } from "./dialer.ts";
import { Health } from "./health.ts";
import { type Admission, Listener } from "./listener.ts";
import type { DnstapRule, Endpoint } from "./options.ts";
import { RelayReceiver, RelaySender } from "./relay.ts";
import { connectTo } from "./sockets.ts";

const ADMIT_ALL: Admission = (socket, onReady) => onReady(socket);

/** No socket is opened until the load serves, and nothing waits for one. */
export function openEndpoint(written: DnstapRule, context: BuiltInContext): Promise<Batch> {
  const rule = { ...written, endpoint: absolute(written.endpoint, context) };
  const { endpoint, listens, skipsVerify = false, tls = {}, bufferMib, queueUnits } = rule;
  const files = [tls.certificate, tls.key, tls.authorities].map((file) => file && context.resolvePath(file.text));
  const security = endpoint.scheme === "tls" && [skipsVerify, files];
  const key = JSON.stringify([endpoint, security, listens || [bufferMib, queueUnits]]);
  const open = context.role === "worker" ? openRelay : listens ? openListener : openDialer;
  return open(key, rule, context);
}

/** As in CoreDNS, `root` has no say in it. */
function absolute(endpoint: Endpoint, { host }: BuiltInContext): Endpoint {
  return endpoint.scheme === "unix" ? { scheme: "unix", path: resolve(host.directory, endpoint.path) } : endpoint;
}

function healthOf({ at }: DnstapRule, { log, metrics }: BuiltInContext): Health {
  return new Health(at.text, log, metrics);
}

async function openRelay(key: string, rule: DnstapRule, context: BuiltInContext): Promise<Batch> {
  const batch = await context.shared(key, () => new Batch(new RelaySender(key, healthOf(rule, context))));
  context.onServing(() => batch.destination.divideAmong(context.server.threads));
  return batch;
}

async function openDialer(key: string, rule: DnstapRule, context: BuiltInContext): Promise<Batch> {
  const { endpoint } = rule;
  const batch = await context.shared(key, () => {
    const health = healthOf(rule, context);
    return new Batch(new RelayReceiver(key, new Dialer(rule, health), health));
  });
  const connect =
    endpoint.scheme === "tls"
      ? await (await import("./encryption.ts")).encryptedDial(endpoint, rule, context)
      : connectTo.bind(undefined, endpoint);
  context.onServing(() => batch.destination.to.start(connect));
  return batch;
}

async function openListener(key: string, rule: DnstapRule, context: BuiltInContext): Promise<Batch> {
  const batch = await context.shared(key, () => listenerBatch(key, rule.endpoint, healthOf(rule, context)));
  const { to: listener, health } = batch.destination;
  try {
    const admit =
      rule.endpoint.scheme === "tls"
        ? await (await import("./encryption.ts")).encryptedAdmission(rule, health, context)
        : ADMIT_ALL;
    context.onServing(() => listener.start(admit, context.isReload));
  } catch (error) {
    // As in CoreDNS, a Secret that is not mounted costs the endpoint and not the DNS service.
    if (!(error instanceof InputError)) throw error;
    context.log.error(`Failed to start dnstap listener: ${messageOf(error)}`);
  }
  return batch;
}

/** Apart from `openListener`: it outlives the load, and must not keep the load's context alive. */
function listenerBatch(key: string, endpoint: Endpoint, health: Health): Batch<RelayReceiver<Listener>> {
  const listener = new Listener(endpoint, health);
  const batch = new Batch(new RelayReceiver(key, listener, health));
  listener.beforeJoin = () => {
    tap.catchUp();
    batch.flush();
  };
  return batch;
}
