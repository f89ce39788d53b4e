import type { Call } from '../core/call.js';
import type { Skill } from '../core/skill.js';
import type { Statement } from '../store/database.js';

/** Where the path leaves the events that calls emit. */
export interface EventOutbox {
  reserve(call: Call): Promise<void>;
  stage(call: Call, skill: Skill, name: string, data: string): void;
  deliveriesOf(call: Call): Statement[];
}

/** What the path and the cluster ask of the worker that runs async calls. */
export interface JobControl {
  wake(skillId: string): void;
  catchUp(): void;
  claim(callId: string, skillId: string): Promise<void>;
  runNow(callId: string): Promise<void>;
  cancel(callId: string): void;
  cancelHere(callId: string): void;
}
