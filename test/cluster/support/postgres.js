import { inject, onTestFinished } from 'vitest';
import { createDatabase, launchPostgres } from './postgres-server.js';

export { PASSWORD, query } from './postgres-server.js';

/** The URL of an empty database on the server that the whole run shares. */
export function freshDatabase(options) {
  return createDatabase(inject('postgres').url, options);
}

/** A server of this test's own, to `stop()` and `start()`. `url` names an empty database on it. */
export async function startPostgres(settings) {
  const server = await launchPostgres({ template: inject('postgres').template, settings });
  onTestFinished(() => server.remove());
  return server;
}
