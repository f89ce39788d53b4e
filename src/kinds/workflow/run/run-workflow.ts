import { asSkillError, SkillError } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import type { Failure } from '../../../core/result.js';
import { denyRow } from '../../../pipeline/journal/waiting.js';
import type { Database } from '../../../store/database.js';
import { dependencyFailure } from '../../dependency-failure.js';
import type { CompiledWorkflow } from './compiled.js';
import { degradedBy, failedRun, interruptedRun, stoppedRun } from './endings.js';
import { Forward } from './forward.js';
import type { Wait } from './run-control.js';
import type { RunContext } from './run-parts.js';
import { leaveAsIs, type Undoing, undo } from './undo.js';

/** Starts or resumes a run. It runs steps as far as it can, and then returns a result, suspends, or compensates. */
export async function runWorkflow(run: RunContext, maySuspend: boolean): Promise<Json> {
  const { call, control, journal } = run;
  const workflow = run.compiled.workflow(run.plan.workflow);
  const forward = new Forward(run);
  const complete = await forward.go(workflow.steps);
  const recording = control.endForward();
  if (recording) await recording;
  const goesBack = !complete || journal?.undoing || (control.failure?.code === 'CANCELLED' && canUndoAll(forward));
  if (!goesBack && control.waits.length === 0) return outputOf(run, workflow, forward);

  if (control.failure && !control.interruption && maySuspend) await withdrawApprovals(run);
  const mayUndo = control.failure && !control.interruption && control.waits.length === 0;
  const undoing = mayUndo ? await undo(run, workflow.steps, forward) : leaveAsIs(forward);
  if (control.interruption) throw journal ? interruptedRun(call, control.interruption) : control.interruption;
  const wait = control.waits.find(isInDoubt) ?? control.waits[0];
  if (wait) throw await stop(run, wait, maySuspend, undoing, forward);
  throw failedRun(control.failure ?? asSkillError('The run halted for no reason.').toJSON(), undoing, forward.doubts);
}

/** A cancellation is ignored once the completed steps can no longer all be undone. */
function canUndoAll({ effects }: Forward): boolean {
  return effects.size > 0 && [...effects.keys()].every(({ compensate }) => compensate);
}

/** The steps have done their work, so a fault in `output` is no reason to undo it. */
function outputOf(
  { project, compiled, skill, call, plan }: RunContext,
  workflow: CompiledWorkflow,
  forward: Forward,
): Json {
  try {
    const output = compiled.convert(
      workflow.output(forward.scope),
      skill.manifest.output_schema,
      plan.workflow.typedOutput,
    );
    const limit = project.settings().limits.output_bytes;
    if (Buffer.byteLength(JSON.stringify(output)) > limit) {
      throw new SkillError('TOO_LARGE', `It is larger than ${limit} bytes (limits.output_bytes).`);
    }
    call.degraded = degradedBy(forward.notes, forward.masked.isReadBy(workflow.output, forward.scope));
    return output;
  } catch (thrown) {
    const error = asSkillError(thrown).toJSON();
    const message = `The steps finished, but "output" failed. ${error.message}`;
    throw failedRun({ ...error, message }, leaveAsIs(forward), forward.doubts);
  }
}

/** Nobody should be asked to approve a step of a run that has been given up. */
async function withdrawApprovals({ project, control }: RunContext): Promise<void> {
  for (const wait of control.waits.splice(0)) {
    const withdrawn = await withdrawApproval(project.db, wait.result).catch((error: unknown) =>
      control.interrupt(error),
    );
    if (!withdrawn) control.waits.push(wait);
  }
}

/** Gives false if the call no longer waits for approval. */
export async function withdrawApproval(db: Database, waiting: Failure, noun = 'workflow'): Promise<boolean> {
  const refusal = new SkillError('CANCELLED', `Nothing ran, because the ${noun} that made this call was given up.`);
  const { call_id: id, trace_id, skill, version = null, attempts } = waiting;
  const deny = denyRow({ id, trace_id, skill, version, attempts, started_at: Date.now() }, refusal);
  return (await db.write([{ ...deny, required: true }], { sync: true })) !== undefined;
}

async function stop(
  run: RunContext,
  wait: Wait,
  maySuspend: boolean,
  undoing: Undoing,
  forward: Forward,
): Promise<SkillError> {
  if (maySuspend) {
    // If this is lost, the run only gets a little more time.
    await run.journal?.recordTime().catch(() => {});
    return stoppedRun(run.call, wait);
  }
  const error = dependencyFailure(wait.result).toJSON();
  const failure = {
    ...error,
    message: `Step "${wait.name}" cannot go on. ${error.message}`,
    details: { ...error.details, step: wait.name },
  };
  const doubts = [...forward.doubts, ...run.control.waits.filter(isInDoubt).map(({ name }) => name)];
  return failedRun(failure, undoing, doubts);
}

function isInDoubt({ result }: Wait): boolean {
  return result.error.code === 'OUTCOME_UNKNOWN';
}
