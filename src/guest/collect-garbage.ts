import { runInNewContext } from 'node:vm';
import { withEngineFlag } from './engine-flags.js';

let collect: NodeJS.GCFunction | undefined;

/** Quick, since it visits only the young objects that are alive. */
export function collectYoung(): void {
  collector()({ type: 'minor' });
}

/** Collects everything and returns the free pages to the system. On Node 20, `gc` keeps the young generation's. */
export function shrinkHeap(done: () => void): void {
  try {
    const { Session } = require('node:inspector') as typeof import('node:inspector');
    const session = new Session();
    session.connect();
    // Disconnecting within the answer would hang.
    session.post('HeapProfiler.collectGarbage', () =>
      setImmediate(() => {
        session.disconnect();
        done();
      }),
    );
  } catch {
    // The weak sandbox refuses the inspector, and some builds lack it.
    collector()();
    done();
  }
}

/** Only a context that is made under the flag has `gc`, so the skill's own does not. */
function collector(): NodeJS.GCFunction {
  return (collect ??= withEngineFlag(
    '--expose-gc',
    '--no-expose-gc',
    () => runInNewContext('gc') as NodeJS.GCFunction,
  ));
}
