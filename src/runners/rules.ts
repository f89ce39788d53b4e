import type { Runner } from '../skill/call.js';

export function createRulesRunner(): Runner {
  return { run: () => Promise.reject(new Error('not written yet')) };
}
