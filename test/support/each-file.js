import { syncBuiltinESMExports } from 'node:module';
import { afterAll, vi } from 'vitest';

// Test files take turns in a few processes, so that the product is loaded and warm only once in each.
// Helpers are loaded anew for each file, since they may hold state and register hooks.
vi.resetModules();

afterAll(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
  vi.restoreAllMocks();
  syncBuiltinESMExports();
});
