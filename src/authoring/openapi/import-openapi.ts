import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_SETTINGS } from '../../config/settings.js';
import { quote } from '../../config/yaml/finding.js';
import { invalidInput, messageOf } from '../../core/errors.js';
import { MANIFEST } from '../../core/layout.js';
import { nearest } from '../../core/nearest.js';
import { escapeCharacter } from '../../kinds/http/template/styles.js';
import { parseBase } from '../../kinds/http/template/url.js';
import { isPrefix, PREFIX_RULE } from '../importing/names.js';
import { readText, surveyFor } from '../importing/present-skills.js';
import { isUnedited, seal } from '../importing/seal.js';
import { writeWhole } from '../../core/write-whole.js';
import { type ApiDocument, readDocument } from './document.js';
import { assignIds, prefixFor } from './ids.js';
import { writeManifest } from './manifest.js';
import { listOperations, type Operation } from './operations.js';
import { serverOf } from './server.js';

export interface ImportOptions {
  baseUrl?: string;
  tag?: string[];
  operation?: string[];
  prefix?: string;
  bearer?: string;
  dryRun?: boolean;
}

export interface ImportedSkill {
  id: string;
  operation: string;
  folder: string;
  /** `kept`: it was edited, and is left as it is. */
  status: 'created' | 'updated' | 'unchanged' | 'kept';
  host: string;
  secrets: string[];
  warnings: string[];
}

export interface ImportReport {
  skills: ImportedSkill[];
  skipped: { operation: string; reason: string }[];
}

/** Leaves room for the lines that `seal` adds. */
const MAX_BYTES = DEFAULT_SETTINGS.limits.manifest_bytes - 4096;
const ORIGIN = /^# Operation: (.*?)\s*$/m;

/** Writes a skill for each operation of the document in `file`. What is wrong with the whole is thrown before any is. */
export async function importOpenapi(dir: string, file: string, options: ImportOptions = {}): Promise<ImportReport> {
  const baseUrl = checkOptions(options);
  const document = await readDocument(file);
  const prefix = options.prefix ?? prefixFor(document.title);
  const { operations, unreadable } = listOperations(document);
  if (operations.length + unreadable.length === 0) throw invalidInput(`${file} has no operations under "paths".`);

  const { home, ...found } = surveyFor(dir, prefix);
  const present = found.present.map(({ id, folder, text }) => ({ id, folder, origin: ORIGIN.exec(text)?.[1] }));
  const ours = present.filter(({ id, folder }) => id.startsWith(`${prefix}-`) || folder.startsWith(`${home}/`));
  const byOrigin = new Map(ours.map((skill) => [skill.origin, skill]));
  const earlier = new Map(operations.map(({ key }) => [key, byOrigin.get(originOf(document.title, key))]));
  const earlierIds = new Map([...earlier].flatMap(([key, skill]) => (skill ? [[key, skill.id] as const] : [])));
  // One that has lost its first lines still stands for its operation, and is kept.
  const others = present.filter(
    ({ id, folder, origin }) => origin || folder !== `${home}/${id}` || !existsSync(join(dir, folder, MANIFEST)),
  );
  const ids = assignIds(operations, prefix, earlierIds, new Set(others.map(({ id }) => id)));
  const chosen = select(operations, ids, options);
  checkServers(document, chosen, baseUrl);

  const report: ImportReport = { skills: [], skipped: options.tag || options.operation ? [] : unreadable };
  for (const operation of chosen) {
    const { key } = operation;
    const id = ids.get(key) as string;
    const folder = earlier.get(key)?.folder ?? `${home}/${id}`;
    try {
      const server = serverOf(document, operation, baseUrl);
      const subject = { document, operation, id, prefix, server, bearer: options.bearer, maxBytes: MAX_BYTES };
      const { text, secrets, warnings } = await writeManifest(subject);
      const path = join(dir, folder, MANIFEST);
      const sealed = seal('OpenAPI', `# Operation: ${originOf(document.title, key)}\n${text}`);
      const status = statusOf(path, sealed, earlier.get(key) !== undefined);
      if (!options.dryRun && (status === 'created' || status === 'updated')) writeWhole(path, sealed);
      report.skills.push({ id, operation: key, folder, status, host: server.host, secrets, warnings });
    } catch (error) {
      report.skipped.push({ operation: key, reason: messageOf(error) });
    }
  }
  return report;
}

/** An operation without a usable server is skipped, but where none has one the whole import is refused. */
function checkServers(document: ApiDocument, operations: Operation[], baseUrl: URL | undefined): void {
  for (const operation of operations) {
    try {
      return void serverOf(document, operation, baseUrl);
    } catch (error) {
      if (operation === operations.at(-1)) throw error;
    }
  }
}

/** Names an operation of one API, on one line of ASCII. */
function originOf(title: string, key: string): string {
  return `${key} of ${title}`.trim().replace(/[^ -~]/g, escapeCharacter);
}

function statusOf(path: string, sealed: string, importedBefore: boolean): ImportedSkill['status'] {
  if (!existsSync(path)) return 'created';
  const text = readText(path) ?? '';
  if (text === sealed) return 'unchanged';
  return importedBefore && isUnedited('OpenAPI', text) ? 'updated' : 'kept';
}

function checkOptions({ baseUrl, prefix, bearer }: ImportOptions): URL | undefined {
  if (prefix !== undefined && !isPrefix(prefix)) throw invalidInput(`--prefix takes ${PREFIX_RULE}.`);
  if (bearer !== undefined && !/^[A-Z_][A-Z\d_]*$/.test(bearer)) {
    throw invalidInput('--bearer takes the name of a secret in capitals, such as API_TOKEN, not the token itself.');
  }
  const url = baseUrl === undefined ? undefined : parseBase(baseUrl);
  if (typeof url === 'string') throw invalidInput(`--base-url ${url}.`);
  return url;
}

/** A name that matches nothing is a mistake, and must not look like a successful import. */
function select(operations: Operation[], ids: Map<string, string>, options: ImportOptions): Operation[] {
  const filter = (what: string, wanted: string[] | undefined, namesOf: (each: Operation) => string[]): Operation[] => {
    const named = (name: string): Operation[] => {
      const found = operations.filter((each) => namesOf(each).some((own) => own.toLowerCase() === name.toLowerCase()));
      if (found.length > 0) return found;
      const [near] = nearest(name, operations.flatMap(namesOf));
      throw invalidInput(`The document has no ${what} ${quote(name)}.${near ? ` Did you mean ${quote(near)}?` : ''}`);
    };
    return wanted?.flatMap(named) ?? [];
  };
  const chosen = new Set([
    ...filter('tag', options.tag, ({ tags }) => tags),
    ...filter('operation', options.operation, ({ operationId, key }) => [operationId, key, ids.get(key) ?? '']),
  ]);
  return chosen.size === 0 ? operations : operations.filter((each) => chosen.has(each));
}
