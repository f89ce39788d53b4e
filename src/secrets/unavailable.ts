export type Reason =
  | 'not_granted'
  | 'grant_lapsed'
  | 'no_value'
  | 'invalid_value'
  | 'use_limit'
  | 'source_failed'
  | 'disconnected'
  | 'wrong_key'
  | 'damaged';

/** Why one secret cannot be had. Its message follows the secret's name, says what mends it, and is fit for any caller. */
export class Unavailable extends Error {
  readonly reason: Reason;

  constructor(reason: Reason, message: string) {
    super(message);
    this.reason = reason;
  }
}
