import { SkillError } from '../core/errors.js';

/** No caller sees this: the node that sent the call answers from the row that is in the way. */
export function deliveredBefore(): SkillError {
  return new SkillError('OVERLOADED', 'This call was delivered before, and did not run again.');
}
