import type { Caller } from '../core/caller.js';
import { SkillError } from '../core/errors.js';

/** Who a token stands for. */
export interface Identity extends Pick<Caller, 'id' | 'roles' | 'tenant' | 'tokenId'> {
  /** Milliseconds since the epoch, after which the token must be checked afresh. */
  goodUntil: number;
}

/** A token that does not count. `reason` and `user` are for the audit log. */
export class TokenRefused extends SkillError {
  readonly reason: string;
  readonly user: string | undefined;

  constructor(reason: string, message: string, user?: string) {
    super('UNAUTHENTICATED', message, { details: { cause: reason } });
    this.reason = reason;
    this.user = user;
  }
}

export function unknownToken(): TokenRefused {
  return new TokenRefused('unknown', "This project does not know that token. Ask the server's operator for one.");
}

/** Skillyard's own callers. Whoever took one's id would get its calls, files and secrets. */
export function isReservedId(id: string): boolean {
  return /^(operator|local|trigger|anonymous)(:|$)/i.test(id);
}

/** Fit to be stored, compared and shown as a user's or tenant's id. */
export function isPlainName(name: unknown): name is string {
  return typeof name === 'string' && name === name.trim() && /^\P{C}{1,255}$/u.test(name);
}
