import { BroadcastChannel } from "node:worker_threads";

/** Carries messages, in order, to all other channels of the same name in the process. It keeps no thread alive. */
export class ThreadChannel<Message> {
  private channel: BroadcastChannel | undefined;

  constructor(name: string, receive: (message: Message) => void) {
    this.channel = new BroadcastChannel(`portolan ${name}`).unref();
    this.channel.onmessage = (event) => receive((event as MessageEvent).data);
  }

  /** Does nothing once it is closed, as a sender that works in turns may still be under way. */
  send(message: Message): void {
    this.channel?.postMessage(message);
  }

  close(): void {
    this.channel?.close();
    this.channel = undefined;
  }
}
