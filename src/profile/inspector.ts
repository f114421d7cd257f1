// V8's inspector, reached from inside the process. No port is opened, so no debugger can attach.
import { Session } from "node:inspector/promises";
import { withinTime } from "../scheduling/waiting.ts";

/** Calls a method of the inspector's protocol in one thread. */
export type Post = <Result>(method: string, params?: object) => Promise<Result>;

interface WorkerReply {
  readonly id?: number;
  readonly result?: unknown;
  readonly error?: { readonly message: string };
}

/** The inspector interrupts even an endless loop, so only a thread that is stuck in a system call takes so long. */
const REPLY_LIMIT_MS = 10_000;

/** Gives `use` the main thread, and then the others. Whatever it has started in them ends with it. */
export async function withInspector<Result>(use: (threads: readonly Post[]) => Promise<Result>): Promise<Result> {
  const session = new Session();
  const workers: string[] = [];
  session.on("NodeWorker.attachedToWorker", ({ params }) => workers.push(params.sessionId));
  session.connect();
  try {
    await session.post("NodeWorker.enable", { waitForDebuggerOnStart: false });
    return await use([session.post.bind(session) as Post, ...postsTo(workers, session)]);
  } finally {
    // Their sessions would outlive this one, and go on sampling.
    await Promise.allSettled(workers.map((sessionId) => session.post("NodeWorker.detach", { sessionId })));
    session.disconnect();
  }
}

function postsTo(workers: readonly string[], session: Session): Post[] {
  const waiting = new Map<number | undefined, (reply: WorkerReply) => void>();
  session.on("NodeWorker.receivedMessageFromWorker", ({ params }) => {
    const reply = JSON.parse(params.message) as WorkerReply;
    waiting.get(reply.id)?.(reply);
  });
  let lastId = 0;
  return workers.map((sessionId) => async <Result>(method: string, params?: object): Promise<Result> => {
    const id = ++lastId;
    const replied = new Promise<WorkerReply>((resolve) => waiting.set(id, resolve));
    await session.post("NodeWorker.sendMessageToWorker", {
      sessionId,
      message: JSON.stringify({ id, method, params }),
    });
    const { result, error } = await withinTime(REPLY_LIMIT_MS, `a thread's ${method}`, replied);
    if (error) throw new Error(error.message);
    return result as Result;
  });
}
