import type { JsonObject } from '../../../core/json.js';
import { everySchema, listOf, mapOf } from '../../../schema/keywords.js';
import { PORTABLE_NAME } from './rules.js';

const LONGEST_STEM = 58;

/** A name that every provider takes, for each field that lacks one. It depends on nothing but the schema. */
export function aliasesOf(schema: JsonObject): Map<string, string> {
  const taken = new Set(
    everySchema(schema, schema).flatMap((each) => [
      ...Object.keys(mapOf(each.properties)),
      ...listOf<string>(each.required),
    ]),
  );
  const aliases = new Map<string, string>();
  for (const name of [...taken].filter((each) => !PORTABLE_NAME.test(each)).sort()) {
    const words = name.match(/\w+/g)?.join('_') ?? 'field';
    const stem = words.replace(/^(?=\d)/, '_').slice(0, LONGEST_STEM);
    let alias = stem;
    for (let suffix = 2; taken.has(alias); suffix++) alias = `${stem}_${suffix}`;
    taken.add(alias);
    aliases.set(name, alias);
  }
  return aliases;
}
