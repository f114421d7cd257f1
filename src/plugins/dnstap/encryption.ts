// TLS on either side. It is loaded only for an endpoint that needs it.
import type { Socket } from "node:net";
import { connect, createServer, type Server, type TLSSocket } from "node:tls";
import type { HostPort } from "../../corefile/arguments.ts";
import { describeSystemError } from "../../files/read.ts";
import { expectingServer } from "../../net/server-identity.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { Followed } from "../../server/followed.ts";
import { followTls, type LoadedTls } from "../tls/files.ts";
import { HANDSHAKE_MS } from "./frame-stream.ts";
import type { Health } from "./health.ts";
import type { Admission } from "./listener.ts";
import type { DnstapRule } from "./options.ts";

export async function encryptedDial(
  { host, port }: HostPort,
  { skipsVerify }: DnstapRule,
  context: BuiltInContext,
): Promise<() => Socket> {
  const { followed } = await followTls({}, context, !skipsVerify);
  return dialWith(followed.value, host || "localhost", port, !skipsVerify);
}

function dialWith(tls: LoadedTls, host: string, port: number, rejectUnauthorized: boolean): () => Socket {
  return () => connect({ host, port, secureContext: tls.secureContext, rejectUnauthorized, ...expectingServer(host) });
}

/** With a CA file, and without `skipverify`, a collector needs a certificate. */
export async function encryptedAdmission(
  { tls: files = {}, skipsVerify }: DnstapRule,
  health: Health,
  context: BuiltInContext,
): Promise<Admission> {
  const { followed } = await followTls(files, context, false);
  return admitWith(followed, files.authorities !== undefined && !skipsVerify, health);
}

function admitWith(followed: Followed<LoadedTls>, verifies: boolean, health: Health): Admission {
  return (socket, onReady) => {
    // A server for each connection, since they are rare: it always has the latest files, and resumes no old session.
    const rules = { requestCert: verifies, rejectUnauthorized: verifies, handshakeTimeout: HANDSHAKE_MS };
    const server: Server = createServer({ ...followed.value.options, ...rules }, onReady);
    server.on("tlsClientError", (error, refused: TLSSocket) => {
      const problem = refused.authorizationError ?? describeSystemError(error);
      health.complain("warning", `${health.name} has refused a collector: ${problem}`);
      refused.destroy();
    });
    server.emit("connection", socket);
  };
}
