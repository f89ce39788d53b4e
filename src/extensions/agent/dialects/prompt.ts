import type { Json, JsonObject } from '../../../core/json.js';
import { append } from '../../../core/maps.js';
import type { Skill } from '../../../core/skill.js';
import { listOf, mapOf } from '../../../schema/keywords.js';
import { reduceSchema } from '../schema/reduce.js';
import { OPENAI } from '../schema/rules.js';

const UNTAGGED = 'other';
const SHOWN_APART = new Set('type description properties required items anyOf additionalProperties'.split(' '));
const FORMAT_SAMPLES: Record<string, string> = {
  date: '2025-01-31',
  time: '09:30:00Z',
  'date-time': '2025-01-31T09:30:00Z',
  email: 'name@example.com',
  uri: 'https://example.com',
};

/** The skills as Markdown, each under its first tag, for a model with no tool calling of its own. */
export function writePrompt(
  skills: Skill[],
  hasEffects: (skill: Skill) => boolean,
  describe = (skill: Skill): string => skill.manifest.description,
): string {
  const sections = new Map<string, string[]>();
  for (const skill of skills) {
    const tag = oneLine(skill.manifest.tags[0] ?? UNTAGGED).toLowerCase();
    append(sections, tag, describeSkill(skill, describe(skill), hasEffects(skill)));
  }
  return [...sections]
    .sort(([a], [b]) => Number(a === UNTAGGED) - Number(b === UNTAGGED) || (a < b ? -1 : 1))
    .flatMap(([tag, entries]) => [`## ${tag}`, ...entries])
    .join('\n\n');
}

function describeSkill({ id, manifest }: Skill, description: string, hasEffects: boolean): string {
  const { schema } = reduceSchema(manifest.input_schema, { ...OPENAI, recursion: false });
  const examples = manifest.examples.filter(({ error }) => error === undefined).map(({ input }) => input);
  const fields = describeFields(schema, examples, '');
  return [
    `### ${id}`,
    oneLine(`${description} ${descriptionOf(schema)} ${hasEffects ? '(May have side effects.)' : ''}`),
    ...(fields.length > 0 ? fields : ['No parameters are listed.']),
  ].join('\n');
}

function describeFields(schema: JsonObject, examples: Json[], indent: string): string[] {
  if (schema.items) return describeFields(mapOf(schema.items), examples.flatMap(listOf<Json>), indent);
  if (schema.anyOf) return listOf<JsonObject>(schema.anyOf).flatMap((form) => describeFields(form, examples, indent));
  return Object.entries(mapOf<JsonObject>(schema.properties)).flatMap(([name, field]) => {
    const given = examples.map(mapOf<Json>).flatMap((each) => (Object.hasOwn(each, name) ? [each[name] as Json] : []));
    const facts = [
      typeOf(field),
      listOf<string>(schema.required).includes(name) ? 'required' : 'optional',
      ...Object.entries(field).flatMap(([key, value]) =>
        SHOWN_APART.has(key) ? [] : `${key} ${JSON.stringify(value)}`,
      ),
      `example ${JSON.stringify(given[0] ?? sampleOf(field))}`,
    ];
    return [
      `${indent}- ${oneLine(`${name} (${facts.join(', ')}) ${descriptionOf(field)}`)}`,
      ...describeFields(field, given, `${indent}  `),
    ];
  });
}

function descriptionOf({ description }: JsonObject): string {
  return typeof description === 'string' ? description : '';
}

function typeOf(schema: JsonObject): string {
  if (schema.anyOf) return [...new Set(listOf<JsonObject>(schema.anyOf).map(typeOf))].join(' or ');
  if (schema.items) return `array of ${typeOf(mapOf(schema.items))}`;
  return ([schema.type ?? 'any'].flat() as string[]).join(' or ');
}

function sampleOf(schema: JsonObject): Json {
  const stated = schema.default ?? listOf<Json>(schema.enum)[0];
  if (stated !== undefined) return stated;
  if (schema.anyOf) return sampleOf(listOf<JsonObject>(schema.anyOf)[0] ?? {});
  switch ([schema.type].flat()[0]) {
    case 'object': {
      const fields = mapOf<JsonObject>(schema.properties);
      return Object.fromEntries(listOf<string>(schema.required).map((name) => [name, sampleOf(fields[name] ?? {})]));
    }
    case 'array':
      return [sampleOf(mapOf(schema.items))];
    case 'number':
    case 'integer':
      return schema.minimum ?? schema.maximum ?? Number(schema.exclusiveMinimum ?? 0) + 1;
    case 'boolean':
      return true;
    case 'null':
      return null;
    default:
      return FORMAT_SAMPLES[schema.format as string] ?? 'text';
  }
}

/** An author's text cannot start a heading or a parameter of its own. */
function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim().replace(/^#/, '\\#');
}
