import type { SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Thrown } from '../../core/messages.js';
import type { Fields } from '../channel/channel.js';

/** How many nested calls one call may have open. The guest holds back the rest. */
export const OPEN_INVOKES = 16;

/** What the host does for one attempt beyond the cache, and remembers of it. Made at its first such request. */
export interface AttemptServices {
  /** Whether it waits on a nested call. */
  readonly waiting: boolean;
  serve(method: string, params: Fields): Promise<Json>;
  /** The attempt's failure, given what the host itself has seen. */
  judge(failure: SkillError, thrown?: Thrown): SkillError;
  /** Cancels its nested calls. */
  stop(timedOut: boolean): void;
  /** Stops it, and unless it succeeded, undoes what can be undone. */
  end(succeeded: boolean): void;
}
