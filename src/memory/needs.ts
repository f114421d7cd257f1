/** About what a server takes at rest, in an empty cluster. With less it refuses to start, or is killed. */
export const LEAST_MEMORY_MIB = 64;
/** What each further thread adds in a small cluster. */
export const THREAD_MEMORY_MIB = 24;
