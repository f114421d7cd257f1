// A proxy takes the API server away from the DNS server, while one Service is created, one deleted, and one gets
// another endpoint. The figure is the time until all three answers are right and everything is watched again.
//   outage    connections are closed and refused for 10 s; timed from its end
//   expired   the same, and then the watches get 410
//   silence   the open connections stay open and carry nothing, while new ones work; timed from its start
import { ask, timeAnswer } from "../../lab/client.js";
import { address, domainOf, service, slice } from "../../lab/objects.js";
import { secondsUntil, sleepSeconds } from "../../lab/time.js";

const FAULTS = {
  async outage(proxy, change, { faultSeconds }) {
    proxy.cut();
    await Promise.all([change(), sleepSeconds(faultSeconds)]);
    await proxy.restore();
  },
  expired(proxy, change, options) {
    proxy.expire();
    return FAULTS.outage(proxy, change, options);
  },
  silence(proxy, change) {
    proxy.silence();
    return change();
  },
};

async function secondsToRecover(lab, options, kind) {
  const { cluster } = lab;
  const roles = ["created", "deleted", "changed"];
  const [created, deleted, changed] = roles.map((role) => ({ name: `${kind}-${role}`, namespace: "ns-0" }));
  const [createdIp, deletedIp, oldIp, newIp] = [1, 2, 3, 4].map((n) =>
    address(104 + Object.keys(FAULTS).indexOf(kind), n),
  );
  await cluster.createAll([service(deleted, deletedIp), service(changed, "None"), slice(changed, [oldIp])]);
  const proxy = await lab.startProxy();
  const server = await lab.start("Portolan", { proxy, probe: domainOf(changed) });

  await FAULTS[kind](
    proxy,
    async () => {
      await cluster.create(service(created, createdIp));
      await cluster.delete(service(deleted));
      await cluster.replace(slice(changed, [newIp]));
      // The old answers show that the server really is cut off, and serves on.
      await timeAnswer(server, domainOf(deleted), deletedIp);
      await timeAnswer(server, domainOf(changed), oldIp);
    },
    options,
  );
  const gives = async (identity, expected) => (await ask(server, domainOf(identity))).answer === expected;
  const isRight = async () =>
    proxy.isWatching() &&
    (await gives(created, createdIp)) &&
    (await gives(deleted, "NXDOMAIN")) &&
    (await gives(changed, newIp));
  const seconds = await secondsUntil(`the answers are right after the ${kind}`, isRight, { everyMs: 50 });
  await server.stop();
  for (const object of [service(created), service(changed), slice(changed, [])]) await cluster.delete(object);
  return { seconds };
}

export async function measureApiServer(lab, options, record) {
  const recover = (kind) => secondsToRecover(lab, options, kind);
  // The silence is nearly all waiting, so the others run meanwhile.
  const outages = async () => ({ outage: await recover("outage"), expired: await recover("expired") });
  const [rows, silence] = await Promise.all([outages(), recover("silence")]);
  record("apiServer", { ...rows, silence });
}
