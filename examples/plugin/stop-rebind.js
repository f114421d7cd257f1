// Keeps outside names from pointing at private addresses, so that a URL from a stranger cannot lead a Pod to
// a neighbour or to the node (DNS rebinding).
//
//     stop_rebind [CIDR...] {
//         except ZONES...
//     }
import {
  inSubnet,
  isWithin,
  mapReply,
  onlyOne,
  parseSubnet,
  Rcode,
  RecordType,
  readArguments,
  readOptions,
  readSubnet,
  readZones,
} from "portolan";

/** @import { Ip, LowerName, Plugin, ResourceRecord, Subnet } from "portolan" */

const PRIVATE = `
  0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16
  ::/127 ::ffff:0:0/96 fc00::/7 fe80::/10`
  .split(/\s+/)
  .flatMap((cidr) => parseSubnet(cidr) ?? []);

/** @type {Plugin<{ subnets: Subnet[], trusted: LowerName[] }>} */
export default {
  name: "stop_rebind",
  // Here it sees only what upstreams say: kubernetes, hosts and file have answered already.
  before: "forward",

  parse(directives, block) {
    const directive = onlyOne(directives);
    /** @type {LowerName[]} */
    const trusted = [];
    readOptions(directive, {
      except: (option) => trusted.push(...readZones(readArguments(option, { min: 1 }), block)),
    });
    return { subnets: directive.args.length > 0 ? directive.args.map(readSubnet) : PRIVATE, trusted };
  },

  create({ subnets, trusted }, { log, metrics }) {
    const refused = metrics
      .counter({ name: "stop_rebind_refused_total", help: "Replies refused for holding a private address." })
      .with();
    /** @param {ResourceRecord} record */
    const isPrivate = ({ type, data }) =>
      (type === RecordType.A || type === RecordType.AAAA) &&
      subnets.some((subnet) => inSubnet(/** @type {Ip} */ (data), subnet));

    return (next) => (query) => {
      if (trusted.some((zone) => isWithin(query.name, zone))) return next(query);
      return mapReply(next(query), (reply) => {
        if (!reply.answer.some(isPrivate) && !reply.additional.some(isPrivate)) return reply;
        refused.add();
        log.warning(`refused a private address for ${query.nameText}`);
        return query.reply({ rcode: Rcode.REFUSED });
      });
    };
  },
};
