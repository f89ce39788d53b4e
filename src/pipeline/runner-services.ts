import type { Call } from '../core/call.js';
import type { Cancellation } from '../core/cancellation.js';
import type { SkillError } from '../core/errors.js';
import type { CallResult } from '../core/result.js';
import type { Skill } from '../core/skill.js';

export interface Invocation {
  /** A declared dependency. A bare id gets the range that it was declared with. */
  skill: string;
  input: unknown;
  /** The runner cancels it when the attempt that made it ends. */
  cancellation: Cancellation;
  idempotencyKey?: string | undefined;
  /** The workflow step that makes it. */
  step?: string;
  /** Is recorded and answered in place of running it. */
  refusal?: SkillError;
}

/** How a runner re-enters the call path without importing it. `from` is the skill that `call` is running. */
export interface HostServices {
  /** Never rejects. */
  invoke(call: Call, from: Skill, invocation: Invocation): Promise<CallResult>;
  /** The version that `invoke` would call just now. Throws `SkillError`. */
  resolve(call: Call, dependency: string): Skill;
  /** Stores a running call that has no side effects, so that it can wait for a person and be resumed. */
  makeResumable(call: Call): Promise<void>;
  /** `data` is JSON text. Throws `SkillError`. */
  emit(call: Call, from: Skill, event: string, data: string): void;
  token(call: Call, from: Skill, audience: string): Promise<string>;
}
