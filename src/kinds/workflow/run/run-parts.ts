import type { Call } from '../../../core/call.js';
import type { Skill } from '../../../core/skill.js';
import type { HostServices } from '../../../pipeline/runner-services.js';
import type { RunnerContext } from '../../kind.js';
import type { Compiled } from './compiled.js';
import type { Plan } from './plan.js';
import type { RunControl } from './run-control.js';
import type { RunJournal } from './run-journal.js';

/** What one start of a run works with. */
export interface RunContext {
  project: Pick<RunnerContext, 'db' | 'resolver' | 'settings'>;
  services: HostServices;
  compiled: Compiled;
  /** The workflow, declaring the plan's targets as its dependencies. */
  skill: Skill;
  call: Call;
  plan: Plan;
  control: RunControl;
  journal: RunJournal | undefined;
}
