import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // The long tests mostly wait, so even a small machine can run several files at once.
    maxWorkers: Math.max(4, Math.min(8, availableParallelism() - 1)),
    // Generous, because tests start real processes and share the machine; none of them measures speed.
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
