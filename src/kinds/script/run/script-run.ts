import type { Call } from '../../../core/call.js';
import type { Skill } from '../../../core/skill.js';
import type { HostServices } from '../../../pipeline/runner-services.js';
import type { RunnerContext } from '../../kind.js';
import type { RunControl } from '../../workflow/run/run-control.js';
import type { ScriptJournal } from './script-journal.js';
import type { Source } from './source.js';

/** What one run of a script works with. */
export interface ScriptRun {
  project: RunnerContext;
  services: HostServices;
  skill: Skill;
  call: Call;
  source: Source;
  control: RunControl;
  journal: ScriptJournal;
  /** By the name that is called, since copying a manifest costs a good part of a call. */
  invokers: Map<string, Skill>;
  /** By local MCP server: the latest call with side effects, for which the next one waits. */
  lastWrites: Map<string, Promise<unknown>>;
  /** What the latest start has printed. */
  logs: string[];
}
