import { capability } from "../capabilities.ts";

/** Is told of queries that a UDP socket had no room for, and of replies that it could not send. */
export type LossObserver = (server: string, what: "queries" | "replies", count: number) => void;

/** For the block's listeners. Of a listener's blocks only the first one's is told, so that nothing counts twice. */
export const LOSS_OBSERVER = capability<LossObserver>("lost datagrams");
