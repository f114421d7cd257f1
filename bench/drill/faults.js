// Each fault's `cause` returns the labels that its alert must have, and how to mend it.
import { createSocket } from "node:dgram";
import { readFileSync, writeFileSync } from "node:fs";
import packet from "dns-packet";
import { question } from "../lab/client.js";
import { instanceOf } from "./prometheus.js";
import { STUB_ZONE } from "./site.js";

/** Far more than a socket's buffer holds. */
const BURST = 20_000;

const naming = (replica) => ({ instance: instanceOf(replica) });

async function replaceFirst({ replicas, prometheus, startReplica }) {
  replicas[0] = await startReplica();
  prometheus.discover(replicas);
}

const stubFault = (manner, alert) => ({
  alert,
  tile: "Zones failing",
  cause({ stub }) {
    stub.manner = manner;
    return { labels: { zone: STUB_ZONE, to: stub.address }, mend: () => (stub.manner = "NOERROR") };
  },
});

export const FAULTS = {
  "replica dead": {
    alert: "PortolanReplicaDown",
    tile: "Replicas missing",
    async cause(site) {
      const [replica] = site.replicas;
      await replica.stop();
      return { labels: naming(replica), mend: () => replaceFirst(site) };
    },
  },
  "replica gone": {
    alert: "PortolanReplicaGone",
    tile: "Replicas missing",
    cause(site) {
      const [replica, ...others] = site.replicas;
      site.prometheus.discover(others);
      return { labels: naming(replica), mend: () => replica.stop().then(() => replaceFirst(site)) };
    },
  },
  "API server lost": {
    alert: "PortolanWatchFailing",
    tile: "API server lost",
    cause({ proxy, replicas }) {
      proxy.cut();
      return { labels: naming(replicas[0]), mend: () => proxy.restore() };
    },
  },
  "stub silent": stubFault("silent", "PortolanAllUpstreamsDown"),
  "stub SERVFAIL": stubFault("SERVFAIL", "PortolanZoneFailing"),
  "queries dropped": {
    alert: "PortolanLosingQueries",
    tile: "Queries dropped",
    async cause({ replicas: [replica] }) {
      const [socket, query] = [createSocket("udp4"), packet.encode(question("www.example.com"))];
      replica.signal("SIGSTOP");
      for (let i = 0; i < BURST; i++) await new Promise((sent) => socket.send(query, replica.port, "127.0.0.1", sent));
      replica.signal("SIGCONT");
      socket.close();
      // It is over already.
      return { labels: { ...naming(replica), reason: "udp_receive" }, mend() {} };
    },
  },
  "Corefile refused": {
    alert: "PortolanReloadFailed",
    tile: "Corefile refused",
    cause({ replicas: [replica] }) {
      const good = readFileSync(replica.corefile, "utf8");
      writeFileSync(replica.corefile, `${good}{`);
      return { labels: naming(replica), mend: () => writeFileSync(replica.corefile, good) };
    },
  },
};
