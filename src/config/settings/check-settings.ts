import { isObject, type Json, type JsonObject } from '../../core/json.js';
import type { Problem } from '../../core/problem.js';
import type { Settings } from '../settings.js';
import { checkShape } from '../yaml/check-shape.js';
import { checkHosts } from '../yaml/fields.js';
import { type Finding, isError, type KeyPath, nameOf, problemIn } from '../yaml/finding.js';
import { readYaml } from '../yaml/read-yaml.js';
import { checkRoleNames, checkSites } from './cross-checks.js';
import type { SettingsSection } from './section.js';
import { settingsSchema } from './settings-schema.js';

export interface CheckedSettings {
  settings: Settings | undefined;
  problems: Problem[];
  /** Gives a finding its line, and keeps values that came from the environment out of its words. */
  locate(finding: Finding): Problem;
}

interface Reference {
  path: KeyPath;
  variable: string;
}

interface Unread extends Finding {
  /** Only a server needs it. */
  spared?: boolean;
}

interface Expansion {
  references: Reference[];
  unread: Unread[];
  sections: SettingsSection[];
}

/** A placeholder that is valid for every server-only key. It is removed again once the rest has been checked. */
const STAND_IN = 'AAAA';

export function settingsSchemaWith(sections: SettingsSection[]): typeof settingsSchema {
  return settingsSchema.extend(Object.assign({}, ...sections.map(({ keys }) => keys)) as Record<never, never>);
}

export function checkSettings(
  file: string,
  bytes: Uint8Array,
  { sections = [], isServer = true }: { sections?: SettingsSection[]; isServer?: boolean } = {},
): CheckedSettings {
  const yaml = readYaml(file, bytes);
  const references: Reference[] = [];
  const place = (finding: Finding): Problem => problemIn(file, finding, yaml.lineOf(finding.path));
  const locate = (finding: Finding): Problem => place(conceal(finding, references));
  if (!yaml.value) return { settings: undefined, problems: yaml.problems, locate };

  const written = Object.fromEntries(Object.entries(yaml.value).filter(([key]) => !key.startsWith('x-')));
  const unread: Unread[] = [];
  const value = expand(written, [], { references, unread, sections }) as JsonObject;
  const fatal = unread.filter(({ spared }) => isServer || !spared);
  if (fatal.length > 0) return { settings: undefined, problems: fatal.map(place), locate };

  const { data, findings } = checkShape(settingsSchemaWith(sections), value, yaml);
  for (const [id, skill] of Object.entries(data?.skills ?? {})) {
    skill.allowed_hosts &&= checkHosts(skill.allowed_hosts, ['skills', id, 'allowed_hosts'], findings);
    const typed = yaml.typedAt(['skills', id, 'config']);
    if (typed !== null) Object.assign(skill, { typed });
  }
  if (data) {
    data.programs.install_hosts = checkHosts(data.programs.install_hosts, ['programs', 'install_hosts'], findings);
    const roles = sections.flatMap((section) => section.namedRoles?.(data) ?? []);
    const added = sections.flatMap((section) => section.check?.(data) ?? []);
    findings.push(...checkSites(data.http), ...checkRoleNames(data, roles), ...added);
  }
  for (const { path } of unread) removeAt(data, path);
  const warnings = unread.map((found) => place({ ...found, severity: 'warning', fix: 'Set it where a server runs.' }));
  const problems = [...yaml.problems, ...warnings, ...findings.map(locate)];
  return { settings: problems.some(isError) ? undefined : data, problems, locate };
}

/** Runs after parsing, so that a variable's value can never add keys. */
function expand(value: Json, path: KeyPath, expansion: Expansion): Json {
  const { references, unread, sections } = expansion;
  if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, index], expansion));
  if (isObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, expand(item, [...path, key], expansion)]),
    );
  }
  if (typeof value !== 'string') return value;
  return value.replace(/\$\$\{|\$\{(?: *([A-Za-z_]\w*) *\})?/g, (match, variable: string | undefined) => {
    if (match === '$${') return '${';
    if (variable === undefined) {
      const message = `"${nameOf(path)}" holds a "\${" that does not name a variable.`;
      unread.push({ path, message, fix: 'Write ${NAME}, or $${ for the characters themselves.' });
    } else if (Object.hasOwn(process.env, variable)) {
      references.push({ path, variable });
      return process.env[variable] ?? '';
    } else {
      const message = `"${nameOf(path)}" reads the environment variable ${variable}, which is not set.`;
      const spared = sections.some((section) => section.onlyServerReads?.(path));
      unread.push({ path, message, fix: 'Set it for the Skillyard process, or write the value here.', spared });
      if (spared) return STAND_IN;
    }
    return match;
  });
}

function removeAt(value: unknown, [key = '', ...rest]: KeyPath): void {
  if (!isObject(value)) return;
  // A list goes whole, since what is left of it would be wrong.
  if (isObject(value[key])) removeAt(value[key], rest);
  else delete value[key];
}

function conceal(finding: Finding, references: readonly Reference[]): Finding {
  // A message about a whole section may quote any value in it, and one about a list item its part of the value.
  const overlaps = ({ path }: Reference): boolean =>
    path.every((key, index) => index >= finding.path.length || String(key) === String(finding.path[index]));
  const variables = [...new Set(references.filter(overlaps).map(({ variable }) => variable))].join(', ');
  if (!variables || finding.keyOnly) return finding;
  return {
    ...finding,
    message: `"${nameOf(finding.path)}" is not valid with what the environment gives for ${variables}.`,
    fix: 'Check that the key is known and the value fits it. Values from the environment are never shown.',
  };
}
