import type { Cancellation } from '../../../core/cancellation.js';
import { asSkillError, SkillError } from '../../../core/errors.js';
import { isObject, type Json } from '../../../core/json.js';
import { holdsMark, maskedValue, wasMasked } from '../../../core/masked.js';
import type { CallResult } from '../../../core/result.js';
import type { Skill } from '../../../core/skill.js';
import { parseRef } from '../../../core/skill-ref.js';
import { maxValuesIn, scanJson } from '../../../schema/parse-json.js';
import { parseExactJson } from '../../../schema/exact-json.js';
import { invokeStep, type KeyHolder, keyHolder } from '../../workflow/run/invoke-step.js';
import { refusalOf } from '../reach.js';
import type { Entry } from './script-journal.js';
import type { ScriptRun } from './script-run.js';

/** The id that a name stands for: `findOrders` is `find-orders`. A name that fits no skill, or several, fails as unknown. */
export function refOf({ project: { resolver }, call }: ScriptRun, name: string): string {
  if (resolver.find(call.caller, name)) return name;
  const [only, rival] = resolver.callable(call.caller).filter(({ id }) => camelCase(id) === name);
  return only && !rival ? only.id : name;
}

/**
 * Makes one call, once however often the script starts, and notes its outcome in the entry. Gives the script's answer,
 * or undefined where there is none yet: the call waits for a person, or the run has halted.
 */
export async function callSkill(
  run: ScriptRun,
  entry: Entry,
  input: Json,
  cancellation: Cancellation,
): Promise<object | undefined> {
  const { control, journal } = run;
  const result = await invoke(run, entry, input, cancellation);
  if (!result) return undefined;
  if (!result.ok) {
    const { code, message, details } = result.error;
    if (control.interruption) return undefined;
    if (entry.keyed && (details.waiting || code === 'OUTCOME_UNKNOWN')) {
      control.waits.push({ name: String(entry.id), result });
      entry.callId = result.call_id;
      return undefined;
    }
    const storeFailed = details.resumes || (code === 'STORE_UNAVAILABLE' && !details.effect);
    if (entry.keyed && journal.isDurable && storeFailed) throw new SkillError('STORE_UNAVAILABLE', message);
  }
  noteResult(entry, result);
  if (!result.ok) return cancellation.reason ? undefined : { error: result.error, callId: result.call_id };
  // The script might use a masked value as if it were real.
  if (wasMasked(result.degraded) && holdsMark(result.output))
    return { error: maskedValue(`The output of "${result.skill}"`).toJSON(), callId: result.call_id };
  return { output: withTextParsed(run, result.skill, result.output) };
}

export function noteResult(entry: Entry, result: CallResult): void {
  entry.callId = result.call_id;
  entry.outcome = result.ok ? 'ok' : result.error.code;
  if (result.ok && result.degraded) entry.degraded = result.degraded.reason;
  if (!result.ok && (result.error.details.effect === 'possible' || result.error.code === 'OUTCOME_UNKNOWN'))
    entry.inDoubt = true;
}

/** The call that an earlier start, or this one, made for the entry. */
export function holderOf(run: ScriptRun, { id, skill = '' }: Entry): Promise<KeyHolder | undefined> {
  return keyHolder(run, String(id), { ref: skill, effect: true, keyed: true });
}

async function invoke(
  run: ScriptRun,
  entry: Entry,
  input: Json,
  cancellation: Cancellation,
): Promise<CallResult | undefined> {
  const { project, services, call, control, journal } = run;
  let { skill: ref = '' } = entry;
  const name = String(entry.id);
  const holder = entry.keyed ? await holderOf(run, entry) : undefined;
  if (holder?.result) return holder.result;
  const found = holder ? undefined : find(run, ref);
  if (found instanceof SkillError)
    return services.invoke(call, run.skill, { skill: ref, input, cancellation, step: name, refusal: found });
  if (found) {
    // During a rollout the call would draw its version again, and might get another than was checked.
    if (found !== project.resolver.find(call.caller, ref)) ref = `${found.id}@${found.version}`;
    entry.effect = project.resolver.hasEffects(found);
    entry.keyed = entry.effect || (journal.isDurable && found.manifest.approval_required);
    if (entry.keyed) {
      journal.note(entry);
      await journal.save();
    }
  }
  if (cancellation.reason) return undefined;
  const skill = declaring(run, ref);
  const step = (): Promise<CallResult | undefined> =>
    invokeStep(
      { project, services, call, skill, control: { mayStart: () => !cancellation.reason } },
      {
        name,
        target: { ref, effect: entry.effect === true, keyed: entry.keyed === true },
        input,
        cancellation,
        giveUpAt: control.deadline,
        outstanding: holder !== undefined,
      },
    );
  const server = entry.effect && (found ?? project.resolver.find(call.caller, ref))?.manifest.mcp?.server;
  if (!server || 'url' in server) return step();
  // Local servers often load, change and save one file with no lock, so parallel writes would erase each other.
  const key = JSON.stringify(server);
  const inTurn = (): ReturnType<typeof step> | undefined => (cancellation.reason ? undefined : step());
  const written = Promise.resolve(run.lastWrites.get(key)).then(inTurn, inTurn);
  run.lastWrites.set(key, written);
  return written;
}

/** The script skill, as if its manifest named this one dependency. */
function declaring({ skill, invokers }: ScriptRun, ref: string): Skill {
  let invoker = invokers.get(ref);
  if (!invoker) invokers.set(ref, (invoker = { ...skill, manifest: { ...skill.manifest, dependencies: [ref] } }));
  return invoker;
}

/** The skill that would answer, or why the script may not call it. */
function find({ project: { resolver }, services, call, skill: runner }: ScriptRun, ref: string): Skill | SkillError {
  try {
    resolver.authorise(call.caller, parseRef(ref).id);
    const skill = services.resolve(call, ref);
    if (call.offered && !call.offered.includes(skill.id)) {
      const message = `"${skill.id}" is not among the tools that you were given, so a script cannot call it either.`;
      return new SkillError('FORBIDDEN', message, { details: { cause: 'not_offered' } });
    }
    return refusalOf(runner, skill, resolver) ?? skill;
  } catch (error) {
    return asSkillError(error);
  }
}

/** Many MCP servers send JSON as text. */
function withTextParsed({ project, call }: ScriptRun, id: string, output: Json): Json {
  if (!isObject(output) || typeof output.text !== 'string' || output.data !== undefined) return output;
  if (!project.resolver.find(call.caller, id)?.manifest.mcp) return output;
  const maxValues = maxValuesIn(project.settings().limits.output_bytes);
  const { text, values } = scanJson(output.text, maxValues);
  try {
    return values > maxValues ? output : { ...output, data: parseExactJson(text) };
  } catch {
    return output;
  }
}

function camelCase(id: string): string {
  return id.replace(/[-_]+(.)/g, (_, letter: string) => letter.toUpperCase());
}
