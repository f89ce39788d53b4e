import type { Finding } from '../../config/yaml/finding.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import type { Exported, INEXPRESSIBLE, Side } from '../../core/messages.js';
import { formatPath, show } from '../../schema/values.js';
import type { WrittenManifest } from '../manifest/manifest-schema.js';

const MARK: INEXPRESSIBLE = 'x-skillyard-inexpressible';
const SIDES: Side[] = ['input', 'output'];
const MAX_DEPTH = 128;

const FIXES: [RegExp, string][] = [
  [/^date$/i, 'Use text, as z.iso.datetime() does. An input may then be transformed into a Date.'],
  [/^bigint$/i, 'Use an integer, or text of digits. An input may then be transformed into a bigint.'],
  [/^map$/i, 'Use a record: an object with any keys.'],
  [/^set$/i, 'Use an array.'],
  [/^(file|blob)$/i, 'Use text with the format "file", as in z.string().meta({ format: "file" }).'],
  [/^(undefined|void)$/i, 'Make the field optional, or use null.'],
];

export const LACKS_APPROVAL = {
  message: 'The tool sets needsApproval, and only skill.yaml can ask for approval.',
  fix: 'Add "approval_required: true". Every call then waits for approval.',
};

/** Takes from a guest's reply only what has the right type. Nothing else in it reaches the manifest. */
export function readExported(reply: unknown): Exported {
  const given = (isObject(reply) ? reply : {}) as JsonObject;
  const sides = SIDES.filter((side) => given[side] !== undefined);
  return {
    sides,
    ...Object.fromEntries(sides.map((side) => [side, given[side]])),
    ...(typeof given.description === 'string' && { description: given.description }),
    needsApproval: given.needsApproval === true,
    parsesInput: given.parsesInput === true,
  };
}

/** Puts the code's schemas into `data`, where they get the checks of a written one. `written` are the keys of skill.yaml. */
export function mergeExported(exported: Exported, data: WrittenManifest, written: JsonObject): Finding[] {
  const findings: Finding[] = [];
  for (const side of exported.sides) {
    const key = `${side}_schema` as const;
    const schema = exported[side] as JsonObject;
    const marks = marksIn(schema, []);
    if (key in written) {
      const message = `The ${side} schema is both here and in the code.`;
      findings.push({ path: [key], message, fix: `Remove "${key}" here, or the schema from the code's exports.` });
    } else if (marks.length === 0) data[key] = schema;
    for (const { field, type } of key in written ? [] : marks.slice(0, 10)) {
      const what = field.length > 0 ? `The field ${show(formatPath(field))} of the ${side}` : `The ${side}`;
      const fix = FIXES.find(([types]) => types.test(type))?.[1] ?? 'Use text, a number, an array or an object.';
      findings.push({ path: [key], message: `${what} has the type ${show(type)}, which JSON cannot carry.`, fix });
    }
  }
  if (exported.needsApproval && !data.approval_required) findings.push({ ...LACKS_APPROVAL, path: [] });
  return findings;
}

function marksIn(schema: Json, field: string[], depth = 0): { field: string[]; type: string }[] {
  if (typeof schema !== 'object' || schema === null || depth > MAX_DEPTH) return [];
  const type = isObject(schema) && schema[MARK];
  if (typeof type === 'string') return [{ field, type }];
  return Object.entries(schema).flatMap(([keyword, inner]) =>
    /^(properties|\$defs|definitions)$/.test(keyword) && isObject(inner)
      ? Object.entries(inner).flatMap(([name, each]) => marksIn(each as Json, [...field, name], depth + 1))
      : marksIn(inner, field, depth + 1),
  );
}
