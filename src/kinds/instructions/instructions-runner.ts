import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { beginAttempt, outcomeOf, type Runner } from '../../core/attempt.js';
import type { Call } from '../../core/call.js';
import { SkillError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { MANUAL } from '../../core/layout.js';
import { nearest } from '../../core/nearest.js';
import type { Skill } from '../../core/skill.js';
import type { RunnerContext } from '../kind.js';
import { listBundle, readBundled } from './bundle.js';
import { howToRun } from './scripts.js';
import { splitManual } from './split-manual.js';

/** Gives a skill's SKILL.md, or the bundled file that the input names. Nothing is run. */
export function createInstructionsRunner({ dir, settings, resolver }: RunnerContext): Runner {
  async function run(skill: Skill, call: Call): Promise<JsonObject> {
    await beginAttempt(call);
    const asked = (call.input as { file?: string }).file?.trim();
    const output = read(dir, skill, asked, () => resolver.callable(call.caller));
    const limit = settings().limits.output_bytes;
    if (Buffer.byteLength(JSON.stringify(output)) <= limit) return output;
    throw new SkillError('TOO_LARGE', `The file takes more than ${limit} bytes as a result (limits.output_bytes).`, {
      details: { limit: 'limits.output_bytes' },
    });
  }
  return { run: (skill, call) => outcomeOf(skill, call, run(skill, call)) };
}

function read(dir: string, skill: Skill, asked: string | undefined, callable: () => Skill[]): JsonObject {
  const bundle = listBundle(dir, skill);
  if (bundle.size === 0) throw new SkillError('SKILL_UNAVAILABLE', `The ${MANUAL} of "${skill.id}" is gone.`);
  const file = asked ? posix.normalize(asked.replaceAll('\\', '/')) : MANUAL;
  const real = bundle.get(file)?.real;
  if (real === undefined) {
    const [near] = nearest(file, bundle.keys());
    const advice = near ? `Did you mean ${JSON.stringify(near)}?` : 'Call it without "file" to see which it has.';
    throw new SkillError('INVALID_INPUT', `"${skill.id}" has no file ${JSON.stringify(file.slice(0, 200))}. ${advice}`);
  }
  const bytes = readBundled(skill.id, file, real);
  if (file === MANUAL) {
    const [text, files] = [splitManual(bytes).body, [...bundle.keys()].slice(1)];
    const advice = howToRun(skill, text, files, callable);
    return { text, files, ...(advice && { how_to_run: advice }) };
  }
  return isUtf8(bytes) ? { file, text: new TextDecoder().decode(bytes) } : { file, base64: bytes.toString('base64') };
}
