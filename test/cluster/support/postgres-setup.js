import { rmSync } from 'node:fs';
import { initPostgres, launchPostgres } from './postgres-server.js';

/** One initdb and one server for the whole run. */
export default async function setup(project) {
  const template = await initPostgres();
  const server = await launchPostgres({ template });
  project.provide('postgres', { template, url: server.url });
  return async () => {
    await server.remove();
    rmSync(template, { recursive: true, force: true });
  };
}
