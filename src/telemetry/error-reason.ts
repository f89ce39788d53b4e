import type { ErrorBody } from '../core/errors.js';
import { isObject } from '../core/json.js';

/** What stood between a call and a remote service. The call log keeps this, since it keeps no error's details. */
export type ErrorReason = 'no_account' | 'unauthorized' | 'unreachable';

export function reasonOf({ details: { secrets, status, connection } }: ErrorBody): ErrorReason | null {
  if (Array.isArray(secrets) && secrets.every((secret) => isObject(secret) && secret.connect)) return 'no_account';
  if (status === 401) return 'unauthorized';
  return connection || (typeof status === 'number' && status >= 500) ? 'unreachable' : null;
}
