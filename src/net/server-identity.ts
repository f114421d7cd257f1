import { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { type ConnectionOptions, checkServerIdentity, type PeerCertificate } from "node:tls";

/**
 * The options with which a TLS client accepts only a certificate for `name`, a host name or an address.
 * An address may not be sent as a server name (RFC 6066 §3), and Node 26 throws if it is given one.
 */
export function expectingServer(name: string): ConnectionOptions {
  return isIP(name)
    ? { servername: "", checkServerIdentity: (_, peer) => checkAddress(name, peer) }
    : { servername: name, checkServerIdentity: (_, peer) => checkServerIdentity(name, peer) };
}

/** Node's own check matches no IPv6 address in some releases, such as 24.17 and 26.5 (nodejs/node#64144). */
function checkAddress(address: string, { raw, subjectaltname = "nothing" }: PeerCertificate): Error | undefined {
  // No certificate names an interface, and checkIP throws on one.
  if (new X509Certificate(raw).checkIP(address.replace(/%.*/, ""))) return undefined;
  return new Error(`${address} does not match the certificate's altnames: ${subjectaltname}`);
}
