import type { SkillError } from '../../core/errors.js';
import { isObject, type Json } from '../../core/json.js';
import type { Thrown } from '../../core/messages.js';
import type { Skill } from '../../core/skill.js';
import { ChannelViolation } from '../channel/frame-decoder.js';
import { outputTooLarge, thrownFailure } from './failures.js';
import type { HeldCall } from './held-call.js';
import type { SkillOutput } from './skill-output.js';
import type { TreeTraffic } from './tree-traffic.js';

/** What a reply holds beside the output. */
const REPLY_BYTES = 128;

export interface Reply {
  result: unknown;
  thrown: Thrown | undefined;
  bytes: number;
  /** The last host refused to the process, for when the call that asked is not known. */
  refusedHost: string | undefined;
  traffic: TreeTraffic | undefined;
}

/** Settles a call from the guest's reply, and gives how long it spent in the code. */
export function answer(
  held: HeldCall,
  skill: Skill,
  { result, thrown, bytes, refusedHost, traffic }: Reply,
  { output, outputBytes }: { output: SkillOutput; outputBytes: number },
): number {
  if (thrown?.kind === 'too-large' || (!thrown && bytes > outputBytes + REPLY_BYTES)) {
    fail(held, outputTooLarge(skill, outputBytes));
    return 0;
  }
  if (thrown) {
    if (thrown.stack && thrown.kind !== 'invalid-input')
      output.onLog({ level: 'error', message: thrown.stack }, held.call);
    const unattributed = thrown.kind === 'network-denied' ? refusedHost : undefined;
    const lost = held.request === 'cut' || (held.request === 'sent' && thrown.interrupted === true);
    const failure =
      traffic?.failure(skill, thrown) ?? thrownFailure(skill, thrown, held.refusedHost ?? unattributed, lost);
    fail(held, failure, thrown);
    return performance.now() - held.deadline + skill.manifest.timeout_ms;
  }
  if (!isObject(result) || result.output === undefined || typeof result.ms !== 'number')
    throw new ChannelViolation('a reply is malformed');
  held.services?.end(true);
  held.resolve(result.output as Json);
  return result.ms;
}

export function fail({ services, reject }: HeldCall, failure: SkillError, thrown?: Thrown): void {
  reject(services?.judge(failure, thrown) ?? failure);
  services?.end(false);
}
