import type { Socket } from "node:net";
import { createServer, type Server, type TLSSocket } from "node:tls";
import type { Registry } from "../../metrics/registry.ts";
import type { Peer } from "../../net/peer.ts";
import { TurnQueue } from "../../scheduling/turn-queue.ts";
import type { TlsCredentials } from "../capabilities.ts";
import { holdClientHello } from "./client-hello.ts";
import type { ListenerConfig } from "./listener.ts";
import type { Streams } from "./streams.ts";

/** Each holds some tens of KiB. */
const MAX_UNDER_WAY = 512;
/** At that limit new ones wait, until the oldest has had this long. */
const ASSURED_MS = 1000;
const RETRY_MS = 10;
/** Connections whose handshake has not begun. Each holds only its hello. */
const MAX_NOT_BEGUN = 2048;

/** Of all the thread's listeners. A signature takes 1 ms with RSA 2048, and several with RSA 4096. */
const turns = new TurnQueue();

interface Handshake {
  /** The ends of the connection, which is all that a socket and its TLS form have in common. */
  readonly ends: string;
  readonly socket: Socket;
  readonly client: Peer;
  /** Runs only while we wait for the client, and not while it waits for us. */
  deadline: NodeJS.Timeout | undefined;
  stage: Set<Handshake> | undefined;
  stageSinceMs: number;
  putHelloBack?: () => Buffer;
}

/** Turns accepted sockets into TLS ones, in turns with other work, and with the credentials of that moment. */
export class Handshakes implements Streams {
  private readonly byEnds = new Map<string, Handshake>();
  // The stages, in order. In each the oldest comes first.
  private readonly awaitingHello = new Set<Handshake>();
  private readonly awaitingTurn = new Set<Handshake>();
  private readonly underWay = new Set<Handshake>();
  private readonly finished = new Set<Handshake>();
  /** Each has its own ticket keys, so no session is resumed under rules that have changed. They never listen. */
  private readonly servers = new WeakMap<TlsCredentials, Map<string, Server>>();
  private hasAskedForTurn = false;

  constructor(
    private readonly inner: Streams,
    private readonly metrics: Registry,
    /** For ALPN. If there are any, a client that offers only others is turned away. */
    private readonly protocolsFor: (hello: Buffer | undefined) => string[] | undefined,
  ) {}

  get config(): ListenerConfig {
    return this.inner.config;
  }

  set config(config: ListenerConfig) {
    this.inner.config = config;
  }

  get size(): number {
    return this.byEnds.size + this.inner.size;
  }

  /** Without credentials the socket is passed on as it is. */
  accept(socket: Socket, client: Peer, waitedMs: number): void {
    if (!this.config.tls) {
      this.inner.accept(socket, client, waitedMs);
      return;
    }
    const { awaitingHello, awaitingTurn } = this;
    if (awaitingHello.size + awaitingTurn.size >= MAX_NOT_BEGUN) {
      this.dropOldest(awaitingHello.size > 0 ? awaitingHello : awaitingTurn);
    }
    const handshake: Handshake = {
      ends: endsOf(socket),
      socket,
      client,
      deadline: undefined,
      stage: undefined,
      stageSinceMs: 0,
    };
    this.abandon(this.byEnds.get(handshake.ends));
    this.byEnds.set(handshake.ends, handshake);
    this.moveTo(awaitingHello, handshake, waitedMs);
    socket.once("close", () => this.forget(handshake));
    handshake.putHelloBack = holdClientHello(socket, () => {
      this.moveTo(awaitingTurn, handshake);
      this.askForTurn();
    });
  }

  close(drainMs: number): Promise<void> {
    for (const handshake of this.byEnds.values()) this.abandon(handshake);
    return this.inner.close(drainMs);
  }

  private askForTurn(): void {
    if (!this.hasAskedForTurn) turns.add(() => this.beginNext());
    this.hasAskedForTurn = true;
  }

  private beginNext(): void {
    const [oldest] = this.underWay;
    const waitMs =
      oldest && this.underWay.size >= MAX_UNDER_WAY ? oldest.stageSinceMs + ASSURED_MS - performance.now() : 0;
    if (waitMs > 0) {
      setTimeout(() => turns.add(() => this.beginNext()), Math.min(waitMs, RETRY_MS)).unref();
      return;
    }
    const [handshake, another] = this.awaitingTurn;
    this.hasAskedForTurn = false;
    if (another) this.askForTurn();
    const credentials = this.config.tls?.();
    if (!handshake || !credentials) {
      this.abandon(handshake);
      return;
    }
    if (this.underWay.size >= MAX_UNDER_WAY) this.dropOldest(this.underWay);
    this.moveTo(this.underWay, handshake);
    const hello = handshake.putHelloBack?.();
    this.serverFor(credentials, this.protocolsFor(hello)).emit("connection", handshake.socket);
  }

  /** Setting a connection up is work too, above all for HTTP/2. It goes before the handshakes that have not begun. */
  private finish(secure: TLSSocket, { admits }: TlsCredentials): void {
    const handshake = this.byEnds.get(endsOf(secure));
    if (!handshake) {
      secure.destroy();
      return;
    }
    this.moveTo(this.finished, handshake);
    secure.on("error", () => secure.destroy());
    turns.addFirst(() => {
      if (this.forget(handshake) && !secure.destroyed && admits(secure)) this.inner.accept(secure, handshake.client, 0);
      else secure.destroy();
    });
  }

  private serverFor(credentials: TlsCredentials, protocols: string[] | undefined): Server {
    const byProtocols = this.servers.get(credentials) ?? new Map<string, Server>();
    const existing = byProtocols.get(String(protocols));
    if (existing) return existing;
    const { admits: _, onKeyLog, ...options } = credentials;
    const server = createServer({ ...options, ALPNProtocols: protocols });
    server.on("secureConnection", (secure: TLSSocket) => this.finish(secure, credentials));
    server.on("tlsClientError", (_, socket) => socket.destroy());
    if (onKeyLog) server.on("keylog", onKeyLog);
    this.servers.set(credentials, byProtocols.set(String(protocols), server));
    return server;
  }

  private moveTo(stage: Set<Handshake>, handshake: Handshake, waitedMs = 0): void {
    handshake.stage?.delete(handshake);
    handshake.stage = stage.add(handshake);
    handshake.stageSinceMs = performance.now();
    clearTimeout(handshake.deadline);
    if (stage !== this.awaitingHello && stage !== this.underWay) return;
    handshake.deadline = setTimeout(() => this.abandon(handshake), this.config.timeouts.readMs - waitedMs);
  }

  private dropOldest([oldest]: Set<Handshake>): void {
    this.metrics.dropped("tls_handshakes").add();
    this.abandon(oldest);
  }

  private abandon(handshake: Handshake | undefined): void {
    if (handshake && this.forget(handshake)) handshake.socket.destroy();
  }

  /** Returns false if it had ended already. */
  private forget(handshake: Handshake): boolean {
    clearTimeout(handshake.deadline);
    return handshake.stage?.delete(handshake) === true && this.byEnds.delete(handshake.ends);
  }
}

function endsOf({ remoteAddress, remotePort, localAddress }: Socket): string {
  return `${remoteAddress} ${remotePort} ${localAddress}`;
}
