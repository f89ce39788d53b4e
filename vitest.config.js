import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    exclude: ['**/node_modules/**', 'test/cluster/**'],
    globalSetup: ['test/support/prove-sandbox.js'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Much of a test's time is spent waiting on its processes.
    maxWorkers: 3,
    // Node loads the built code itself, as it does for users, and in far less time than it takes to transform it.
    server: { deps: { external: [/\/dist\//] } },
  },
});
