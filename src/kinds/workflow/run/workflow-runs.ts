import type { Outcome, Runner } from '../../../core/attempt.js';
import { type Call, Suspended } from '../../../core/call.js';
import { asSkillError } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import type { Skill } from '../../../core/skill.js';
import type { HostServices } from '../../../pipeline/runner-services.js';
import type { RunnerContext } from '../../kind.js';
import { Compiled } from './compiled.js';
import { interruptedRun } from './endings.js';
import { makePlan, type Plan } from './plan.js';
import { RunControl } from './run-control.js';
import { JournalSweeper, RunJournal } from './run-journal.js';
import { runWorkflow } from './run-workflow.js';

/** Gives each start of a run its plan and, where it has side effects, its journal. */
export class WorkflowRuns implements Runner {
  readonly #project: RunnerContext;
  readonly #services: HostServices;
  readonly #compiled = new Compiled();
  readonly #sweeper: JournalSweeper;

  constructor(project: RunnerContext, services: HostServices) {
    this.#project = project;
    this.#services = services;
    this.#sweeper = new JournalSweeper(project.db);
  }

  /** A run knows which of its steps are left in effect, and its error says so. One that is suspended has not ended. */
  async run(skill: Skill, call: Call): Promise<Outcome> {
    try {
      const output = await this.#run(skill, call);
      return { ok: true, output, effectPossible: skill.manifest.side_effect || call.resumed };
    } catch (thrown) {
      const error = asSkillError(thrown);
      return { ok: false, error, effectPossible: error.details.effect === 'possible' && !(error instanceof Suspended) };
    }
  }

  async #run(skill: Skill, call: Call): Promise<Json> {
    // The call's row would resume the skill that was called, never its fallback.
    const resumable = call.journal.resumable && skill === call.skill;
    if (call.beforeBegin && !(resumable && call.resumed)) await call.beforeBegin();
    call.attempt.begin();
    const services = this.#services;
    const { resolver } = this.#project;
    const newPlan = (): Plan => makePlan(skill, { resolver, resumable, resolve: (ref) => services.resolve(call, ref) });
    const journalled = resumable && (skill.manifest.side_effect || call.resumed);
    const journal = journalled ? await this.#openJournal(call, newPlan) : undefined;
    const plan = journal?.plan ?? newPlan();
    const planned = journal ? asPlanned(skill, plan) : skill;
    if (resumable && call.resumed) call.skill = planned;
    const control = new RunControl(call, plan.timeoutMs, journal);
    const parts = { project: this.#project, services, compiled: this.#compiled, call, plan, control, journal };
    try {
      return await runWorkflow({ ...parts, skill: planned }, resumable);
    } finally {
      control.close();
      if (journal) this.#sweeper.sweepSoon(call.id);
    }
  }

  #openJournal(call: Call, newPlan: () => Plan): Promise<RunJournal> {
    return RunJournal.open(this.#project, call.id, call.resumed, newPlan).catch((thrown: unknown) => {
      const error = asSkillError(thrown);
      throw error.code === 'STORE_UNAVAILABLE' ? interruptedRun(call, error) : error;
    });
  }
}

/** A run calls and promises what it began with, even if the manifest has been edited since. */
function asPlanned(skill: Skill, { version, outputSchema, targets }: Plan): Skill {
  const dependencies = Object.values(targets).map(({ ref }) => ref);
  const manifest = { ...skill.manifest, version, output_schema: outputSchema, dependencies, side_effect: true };
  return { ...skill, version, manifest };
}
