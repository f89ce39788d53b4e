import type { JsonObject } from '../../core/json.js';
import type { Skill } from '../../core/skill.js';
import { TypeWriter } from '../../schema/type-text.js';
import { type Effects, refusalOf, runsScripts } from './reach.js';

/** Whether one of the skills on offer runs scripts that may call `skill`. */
export function isScriptable(skill: Skill, offered: readonly Skill[], effects: Effects): boolean {
  return offered.some((runner) => runsScripts(runner) && !refusalOf(runner, skill, effects));
}

/** How a script calls the skill, as one line of TypeScript. Without `input`, that type is left to the tool's schema. */
export function signatureOf({ id, manifest }: Skill, { input = true, comments = true } = {}): string {
  const writer = new TypeWriter([]);
  const typeOf = (schema: JsonObject): string => writer.textOf(schema, schema, false);
  const takes = input ? `input: ${typeOf(manifest.input_schema)}` : 'input';
  const gives = manifest.output_schema ? typeOf(manifest.output_schema) : 'unknown';
  const named = writer.declarations.map((declaration) => declaration.replace(/^export /, ''));
  const text = [...named, `skills['${id}'](${takes}): Promise<${gives}>`].join('\n');
  const note = manifest.mcp ? ' // JSON in `text` is also given parsed, as `data`' : '';
  return (
    (comments ? text : text.replace(/^ *\/\*\* .*\n/gm, '')).replace(/;?\n *}/g, ' }').replace(/\n */g, ' ') + note
  );
}
