// Services that keep changing, each change told to the truth. A question is a text such as "example.com A".
import { randomInt } from "node:crypto";
import { answerOf } from "../lab/client.js";
import { address, domainOf, namespaceOf, range, service, slice } from "../lab/objects.js";

const OF_EACH_KIND = 50;

const reverseOf = (ip) => `${ip.split(".").reverse().join(".")}.in-addr.arpa`;

/** A Service that is created and deleted in turn, and alternates between two addresses. */
function comingAndGoing(i, cluster, truth) {
  const identity = { name: `brief-${i}`, namespace: namespaceOf(i) };
  const ips = [address(100, i + 1), address(101, i + 1)];
  const forward = `${domainOf(identity)} A`;
  const reverse = (ip) => `${reverseOf(ip)} PTR`;
  const questions = [forward, ...ips.map(reverse)];
  for (const question of questions) truth.set(question, "NXDOMAIN");
  let changes = 0;

  function change() {
    const [exists, ip] = [changes % 2 === 1, ips[(changes >> 1) % 2]];
    changes++;
    const answers = { [forward]: exists ? "NXDOMAIN" : ip, [reverse(ip)]: exists ? "NXDOMAIN" : domainOf(identity) };
    const object = service(identity, ip);
    return truth.change(Object.entries(answers), () => (exists ? cluster.delete(object) : cluster.create(object)));
  }
  return { questions, change };
}

/** A headless Service whose Pods are all replaced each time, by one to five new ones. */
async function rollingOut(i, cluster, truth) {
  const identity = { name: `rolling-${i}`, namespace: namespaceOf(i) };
  const question = `${domainOf(identity)} A`;
  let pods = 0;
  const newIps = () => range(randomInt(1, 6), () => address(200 + i, ++pods % 65536));
  const first = newIps();
  await cluster.createAll([service(identity, "None"), slice(identity, first)]);
  truth.set(question, answerOf(first));

  function change() {
    const ips = newIps();
    return truth.change([[question, answerOf(ips)]], () => cluster.replace(slice(identity, ips)));
  }
  return { questions: [question], change };
}

export async function createChurn(cluster, truth) {
  const subjects = await Promise.all(
    [comingAndGoing, rollingOut].flatMap((kind) => range(OF_EACH_KIND, (i) => kind(i, cluster, truth))),
  );
  let turn = Promise.resolve();
  /** Runs `work` while no write is under way, so that none can end with its outcome unknown. */
  function exclusively(work) {
    turn = turn.then(work);
    return turn;
  }
  return {
    questions: subjects.flatMap((subject) => subject.questions),
    changeOne: () => exclusively(subjects[randomInt(subjects.length)].change),
    exclusively,
  };
}
