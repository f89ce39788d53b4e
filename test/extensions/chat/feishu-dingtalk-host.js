// Stands in for the gateway, so that an adapter's translation can be checked with no project.
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

const VECTORS = new URL('../../../../shared/outside-facts.md', import.meta.url);

/** `storing` is what `receive` waits for. */
export function recordingHost() {
  const host = {
    dir: fileURLToPath(new URL('../../optional/feishu', import.meta.url)),
    received: [],
    logs: [],
    storing: undefined,
    log: (entry) => host.logs.push(entry),
    bindSignature: async () => true,
    async receive(incoming) {
      host.received.push(incoming);
      await host.storing?.();
    },
  };
  return host;
}

export const postTo = (adapter, { headers, body }) => adapter.webhook({ headers, body: Buffer.from(body) });

/** Holds the adapter's connection until the test ends, or `stop` is called. `ended` gives the error, if any. */
export function connect(adapter) {
  const controller = new AbortController();
  const ended = adapter.connect(controller.signal).catch((error) => error);
  const stop = () => {
    controller.abort();
    return ended;
  };
  onTestFinished(stop);
  return { ended, stop };
}

/** The values in a row of the outside test vectors, or undefined where those are absent. */
export function vector(name) {
  if (!existsSync(VECTORS)) return undefined;
  const table = readFileSync(VECTORS, 'utf8').split('### Test vectors')[1];
  const row = table.split('\n').find((line) => line.startsWith(`| ${name} |`));
  return { secret: /secret is `(.+?)`/.exec(table)[1], values: [...row.matchAll(/`(.+?)`/g)].map((match) => match[1]) };
}
