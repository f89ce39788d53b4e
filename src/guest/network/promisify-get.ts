import type { ClientRequest, IncomingMessage } from 'node:http';

type Get = (...args: unknown[]) => ClientRequest;

/**
 * Makes `promisify(https.get)` give the response, which plain Node takes for an error.
 * The hook is on `promisify`, so that `http` and `https` are not loaded for skills that never use them.
 */
export function promisifyGet(): void {
  // A default import would touch every lazy export of `util`, and load a dozen modules.
  const util = require('node:util') as { promisify: (original: Get) => unknown };
  util.promisify = new Proxy(util.promisify, {
    apply(promisify, _this, [original]: [Get]) {
      if (!isGet(original)) return promisify(original);
      return (...args: unknown[]) =>
        new Promise<IncomingMessage>((resolve, reject) => original(...args, resolve).on('error', reject));
    },
  });
}

function isGet(candidate: Get | undefined): boolean {
  if (candidate?.name !== 'get') return false;
  return ['node:http', 'node:https'].some((name) => (require(name) as { get: unknown }).get === candidate);
}
