import type { Outcome } from '../../../core/attempt.js';
import { type Call, Suspended } from '../../../core/call.js';
import { asSkillError, SkillError } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import type { Skill } from '../../../core/skill.js';
import { LocalSemaphore } from '../../../pipeline/limits/semaphore.js';
import type { GuestProcess } from '../../../sandbox/process/guest-process.js';
import { dependencyFailure } from '../../dependency-failure.js';
import type { KindRunner, RunnerContext } from '../../kind.js';
import { interruptedRun } from '../../workflow/run/endings.js';
import { RunControl } from '../../workflow/run/run-control.js';
import { JournalSweeper } from '../../workflow/run/run-journal.js';
import { closeOpenCalls, failedScript, hadEffects, listCalls, pausedScript } from './endings.js';
import { processFailure } from './failures.js';
import { FreshProcesses } from './fresh-processes.js';
import { ScriptJournal } from './script-journal.js';
import type { ScriptRun } from './script-run.js';
import { type Ending, ScriptStart } from './script-start.js';
import { Source } from './source.js';

/** How often a script is started, where something outside keeps killing its process. */
const MAX_STARTS = 3;
/** Scripts mostly wait on other skills, so their processes are not pooled with those, and have this share of the cap. */
const SHARE_OF_PROCESSES = 1 / 4;

export class ScriptRunner implements KindRunner {
  readonly #project: RunnerContext;
  readonly #processes: FreshProcesses;
  readonly #sweeper: JournalSweeper;
  readonly #places = new LocalSemaphore('scripts', 1);

  constructor(project: RunnerContext) {
    this.#project = project;
    this.#processes = new FreshProcesses(project);
    this.#sweeper = new JournalSweeper(project.db);
  }

  /** A run knows which of its calls took effect, and its error says so. One that is paused has not ended. */
  async run(skill: Skill, call: Call): Promise<Outcome> {
    const { processes, queue } = this.#project.settings().limits;
    this.#places.limit = Math.max(Math.floor(processes * SHARE_OF_PROCESSES), 2);
    const release = await this.#places.acquire(call, queue);
    let guest: GuestProcess | undefined;
    try {
      const source = await Source.compile((call.input as { code: string }).code);
      guest = await this.#processes.take(skill);
      return await this.#run(await this.#begin(skill, call, source), guest);
    } catch (thrown) {
      const error = asSkillError(thrown);
      return { ok: false, error, effectPossible: error.details.effect === 'possible' && !(error instanceof Suspended) };
    } finally {
      guest?.kill();
      release();
    }
  }

  close(): void {
    this.#processes.close();
  }

  async #begin(skill: Skill, call: Call, source: Source): Promise<ScriptRun> {
    const project = this.#project;
    const services = project.services();
    const { id, resumed } = call;
    // The call's row would resume the skill that was called, never its fallback.
    const own = skill === call.skill;
    if (call.beforeBegin && !(own && resumed)) await call.beforeBegin();
    call.attempt.begin();
    // A script that only reads needs its row only once one of its calls needs approval.
    const resumable = own && (skill.manifest.side_effect || resumed);
    const makeResumable = async (): Promise<void> => (resumable ? undefined : services.makeResumable(call));
    const journal = await ScriptJournal.open(own ? { project, id, resumed, makeResumable } : undefined).catch(
      (error: unknown) => Promise.reject(interruptedRun(call, asSkillError(error), 'script')),
    );
    const control = new RunControl(call, skill.manifest.timeout_ms, resumable ? journal : undefined, 'script');
    return {
      project,
      services,
      skill,
      call,
      source,
      control,
      journal,
      invokers: new Map(),
      lastWrites: new Map(),
      logs: [],
    };
  }

  async #run(run: ScriptRun, guest: GuestProcess): Promise<Outcome> {
    try {
      let ending = await new ScriptStart(run, guest).ended;
      for (let starts = 1; typeof ending === 'object' && 'lost' in ending; starts++) {
        const next = starts < MAX_STARTS && (await this.#processes.take(run.skill).catch(() => undefined));
        if (!next) {
          run.control.fail(processFailure(run, ending.lost).toJSON());
          break;
        }
        run.control.waits.length = run.logs.length = 0;
        ending = await new ScriptStart(run, next).ended;
      }
      return { ok: true, output: await conclude(run, ending), effectPossible: hadEffects(run) };
    } finally {
      run.control.close();
      if (run.journal.wasWritten) this.#sweeper.sweepSoon(run.call.id);
    }
  }
}

/** Gives the output, or throws what the caller is told. */
async function conclude(run: ScriptRun, ending: Ending): Promise<Json> {
  const { call, control, journal, logs } = run;
  const interrupt = (error: unknown): void => control.interrupt(error);
  await control.endForward();
  const [wait] = control.waits;
  if (wait && !journal.isDurable) control.fail(dependencyFailure(wait.result).toJSON());
  const { failure } = control;
  if (failure) await closeOpenCalls(run).catch(interrupt);
  else if (wait)
    await journal
      .save()
      .then(() => journal.recordTime())
      .catch(interrupt);

  const { interruption } = control;
  if (interruption && journal.isDurable && call.journal.resumable) throw interruptedRun(call, interruption, 'script');
  const error = interruption?.toJSON() ?? failure;
  if (error) throw failedScript(run, error);
  if (wait) throw pausedScript(run, wait);
  if (ending === 'halted' || 'lost' in ending)
    throw new SkillError('INTERNAL_ERROR', 'The script halted for no reason.');
  return { result: ending.result, logs, calls: listCalls(run) };
}
