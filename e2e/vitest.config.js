import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["e2e/*.test.ts"],
    globalSetup: "e2e/setup.ts",
    // Each file gives the cluster a DNS service of its own, at the one address that kubelets know.
    fileParallelism: false,
    reporters: "verbose",
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
