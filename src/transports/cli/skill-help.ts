import type { SkillDetail } from '../../core/listing.js';
import { type Field, fieldsOf } from '../../extensions/chat/commands/fields.js';
import { shellWord, table } from './layout.js';

/** The help of `run ID`, made from the skill's schema. `builtIn` names the flags that `run` keeps for itself. */
export function skillHelp(ref: string, skill: SkillDetail, builtIn: readonly string[]): string {
  const rows = fieldsOf(skill.input_schema ?? {}).map((field) =>
    builtIn.includes(field.name)
      ? ['', field.name, `${explain(field)} Give it in --input: --${field.name} is a flag of "run".`]
      : ['', usage(field), explain(field)],
  );
  const example = skill.examples?.find(({ error }) => error === undefined);
  const sections = [
    `Usage: skillyard run ${ref} [--FIELD VALUE]... [options]`,
    skill.description.trim(),
    skill.approval_required && 'Each call waits until a person approves it.',
    rows.length > 0 ? `Fields:\n${table(rows, Infinity)}` : 'Its schema declares no fields.',
    example && `Example:\n  skillyard run ${ref} --input ${shellWord(JSON.stringify(example.input))}`,
    'For the options, see "skillyard run --help".',
  ];
  return sections.filter(Boolean).join('\n\n');
}

function usage({ name, types, takesFiles }: Field): string {
  if (takesFiles) return `--${name} <@file|ref>${types.includes('array') ? '...' : ''}`;
  const type = types.join('|') || 'value';
  if (type === 'boolean') return `--${name}, --no-${name}`;
  return type === 'array' ? `--${name} <item>...` : `--${name} <${type === 'object' ? 'json' : type}>`;
}

function explain(field: Field): string {
  const facts = [
    field.required && 'required',
    !field.takesFiles && field.format,
    field.choices.length > 0 && `one of: ${field.choices.map((choice) => JSON.stringify(choice)).join(', ')}`,
    field.default !== undefined && `default: ${JSON.stringify(field.default)}`,
  ].filter(Boolean);
  return `${field.description ?? ''}${facts.length > 0 ? ` (${facts.join('; ')})` : ''}`;
}
