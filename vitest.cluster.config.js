import { defineConfig } from 'vitest/config';
import base from './vitest.config.js';

export default defineConfig({
  ...base,
  test: {
    ...base.test,
    include: ['test/cluster/**/*.test.js'],
    exclude: ['**/node_modules/**'],
    globalSetup: [base.test.globalSetup, 'test/cluster/support/servers-setup.js'].flat(),
    // These files hold servers and connections of their own, and there are few of them.
    isolate: true,
    // These tests also wait out leases and time limits.
    maxWorkers: 4,
  },
});
