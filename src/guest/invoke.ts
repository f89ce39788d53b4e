import type { SkillContext } from '../core/context.js';
import type { ErrorBody } from '../core/errors.js';
import { encodeValue } from './encode-output.js';
import type { HostLink } from './host-link.js';
import { Turns } from './turns.js';

/** What `invoke` throws when the call that it made has failed. */
export class DependencyError extends Error {
  override readonly name = 'DependencyError';
  readonly code: string;
  readonly retryable: boolean;
  readonly details: ErrorBody['details'];
  readonly callId: string;

  constructor({ code, message, retryable, details }: ErrorBody, callId: string) {
    super(message);
    this.code = code;
    this.retryable = retryable;
    this.details = details;
    this.callId = callId;
  }
}

/** Each call has `places` of its own, so that slow dependencies hold up neither other calls nor the cache. */
export function createInvoke(
  link: HostLink,
  call: { id: number; ended: boolean },
  places: number,
): SkillContext['invoke'] {
  const turns = new Turns(places);

  async function send(skill: string, input: object): Promise<unknown> {
    // A copy, since the code may change the object while this waits for a place.
    const copy: unknown = JSON.parse(encodeValue(input, 'input') ?? 'null');
    const answer = await turns.take(() => link.requestNow('invoke', { call: call.id, skill, input: copy }));
    if ('error' in answer) throw new DependencyError(answer.error, answer.callId);
    return answer.output;
  }

  return <Output>(skill: string, input: object = {}) => {
    const output: Promise<unknown> = send(skill, input).catch((error: unknown) => {
      // What a call left running is cancelled. That nobody awaits it must not end the process, and other calls with it.
      if (call.ended) output.catch(() => {});
      throw error;
    });
    return output as Promise<Output>;
  };
}
