import type { NetworkFailure } from '../core/network-messages.js';

/** A failure whose message was written for the guest, and so holds nothing that it may not know. */
export class NetworkError extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

export function denied(target: string, reason: string): NetworkError {
  return new NetworkError('NETWORK_DENIED', `This skill may not reach ${target}: ${reason}`);
}

export function codeOf(error: unknown): string {
  const { code } = error as { code?: unknown };
  return typeof code === 'string' ? code : 'ECONNABORTED';
}

/** Of any other error, only the code is passed on. */
export function describeFailure(error: unknown, action: string, target: string): NetworkFailure {
  const code = codeOf(error);
  return { code, message: error instanceof NetworkError ? error.message : `${action} ${code} ${target}` };
}
