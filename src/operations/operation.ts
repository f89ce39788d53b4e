import { requireIdentity } from '../auth/permissions.js';
import type { Caller } from '../core/caller.js';
import { type Operation, operationsOn } from '../core/operation.js';
import type { Runtime } from '../runtime/runtime.js';

export type RuntimeOperation = Operation<Runtime>;

export const operation = operationsOn<Runtime>();

/** Every transport runs an operation through this, so a caller has the same rights in each. */
export async function perform(
  entry: RuntimeOperation,
  runtime: Runtime,
  caller: Caller,
  input: Record<string, unknown>,
): Promise<unknown> {
  const { who } = entry;
  if (who !== 'anyone') {
    if ('admin' in who) runtime.access.audit.requireAdmin(caller, who.admin);
    else requireIdentity(caller, who.identified);
  }
  return entry.run(runtime, caller, input);
}
