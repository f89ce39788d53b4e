import { lstatSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SkillError } from '../../core/errors.js';
import type { Manifest } from '../../core/manifest.js';
import { kindOf } from '../../kinds/kinds.js';
import { fieldText, hasDefault, TypeWriter } from '../../schema/type-text.js';

/** A dotfile is neither watched nor copied into a snapshot, so writing it never reloads the skill. */
export const TYPES_FILE = '.skill.d.ts';

const HEADER = '// Written by "skillyard types" and "skillyard dev" from skill.yaml. Edits here are replaced.';
const RESERVED = ['Input', 'Output', 'Config', 'Context', 'Execute', 'SkillContext', 'Array', 'Promise', 'Omit'];

export function typesOf({
  input_schema,
  output_schema = {},
  config_schema,
  required_secrets,
  filesystem,
}: Manifest): string {
  const writer = new TypeWriter(RESERVED);
  const settings = Object.entries(config_schema).map(([name, schema]) =>
    fieldText(name, schema, !hasDefault(schema, schema), writer.textOf(schema, schema, true, '  '), '  '),
  );
  const secrets = required_secrets.map((name) => ` readonly ${name}: string;`).join('');
  const own = (['data', 'scratch'] as const).filter((name) => filesystem[name]);
  const folders = [...Object.keys(filesystem.folders ?? {}), ...own]
    .map((name) => ` readonly '${name}': string;`)
    .join('');
  const parts = [
    `${HEADER}\nimport type { SkillContext } from 'skillyard';`,
    `export type Input = ${writer.textOf(input_schema, input_schema, true)};`,
    `export type Output = ${writer.textOf(output_schema, output_schema, false)};`,
    `export type Config = {${settings.length > 0 ? '\n' : ''}${settings.join('')}};`,
    `export type Context = Omit<SkillContext<Config>, 'secrets' | 'folders'> & { secrets: {${secrets && `${secrets} `}}; folders: {${folders && `${folders} `}} };`,
    'export type Execute = (input: Input, context: Context) => Output | Promise<Output>;',
    ...writer.declarations,
  ];
  return `${parts.join('\n\n')}\n`;
}

export function usesTypes(manifest: Manifest, names: string[]): boolean {
  return kindOf(manifest).traits.ownCode === true && names.some((name) => /^(?!test\.).*\.[cm]?[jt]s$/.test(name));
}

/** Brings the types up to date, and says whether they changed. Only with `create` is a missing file made. */
export function refreshTypes(dir: string, folder: string, manifest: Manifest, create: boolean): boolean {
  const path = join(dir, folder, TYPES_FILE);
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats && !create) return false;
  const current = stats?.isFile() ? new TextDecoder().decode(readFileSync(path)).replaceAll('\r\n', '\n') : '';
  if (stats && !current.startsWith(HEADER)) {
    if (!create) return false;
    throw new SkillError('INVALID_INPUT', `${folder}/${TYPES_FILE} was not written by Skillyard. Move it away first.`);
  }
  const types = typesOf(manifest);
  if (types !== current) writeFileSync(path, types);
  return types !== current;
}
