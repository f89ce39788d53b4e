import type { SkillContext } from '../core/context.js';
import type { ErrorBody } from '../core/errors.js';
import { encodeValue } from './encode-output.js';
import type { HostLink } from './host-link.js';
import { Semaphore } from './semaphore.js';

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

/** Each call may run `places` dependencies at once, so slow ones block neither other calls nor cache requests. */
export function createInvoke(
  link: HostLink,
  call: { id: number; ended: boolean },
  places: number,
): SkillContext['invoke'] {
  const semaphore = new Semaphore(places);

  async function send(skill: string, input: object): Promise<unknown> {
    // Copy the input, since the skill may change it while this request is queued.
    const copy: unknown = JSON.parse(encodeValue(input, 'input') ?? 'null');
    const answer = await semaphore.run(() => link.requestNow('invoke', { call: call.id, skill, input: copy }));
    if ('error' in answer) throw new DependencyError(answer.error, answer.callId);
    return answer.output;
  }

  return <Output>(skill: string, input: object = {}) => {
    const output: Promise<unknown> = send(skill, input).catch((error: unknown) => {
      // A dependency still running when its call ends is cancelled. If nobody awaits it, that rejection must not crash
      // the process and its other calls.
      if (call.ended) output.catch(() => {});
      throw error;
    });
    return output as Promise<Output>;
  };
}
