import { outcomeOf, type Runner } from '../../core/attempt.js';
import type { HttpClient, HttpParts } from './http-client.js';

/** Loads nothing until an `http` skill is called. */
export function createHttpRunner(parts: HttpParts): Runner & { close(): Promise<void> } {
  let client: Promise<HttpClient> | undefined;
  return {
    async run(skill, call) {
      client ??= import('./http-client.js').then(({ HttpClient }) => new HttpClient(parts));
      return outcomeOf(skill, call, (await client).run(skill, call));
    },
    async close() {
      (await client)?.close();
    },
  };
}
