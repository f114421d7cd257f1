import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Generous, because tests start real processes and share the machine; none of them measures speed.
    testTimeout: 30_000,
    hookTimeout: 120_000,
  },
});
