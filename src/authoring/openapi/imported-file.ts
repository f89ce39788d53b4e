import { hash, randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { discover } from '../../catalog/discover.js';
import { MANIFEST, MANUAL, SKILLS } from '../../catalog/layout.js';
import { escapeCharacter } from '../../skill/http/styles.js';

export interface ProjectSkill {
  id: string;
  folder: string;
  /** For one that was imported. */
  origin?: string;
}

const SEAL = /^# Imported from OpenAPI\. A new import leaves an edited file alone\. Digest: (\w+)\n/;
const ORIGIN = /^# Operation: (.*?)\s*$/m;

/** Names an operation of one API, on one line of ASCII. */
export function originOf(title: string, key: string): string {
  return `${key} of ${title}`.trim().replace(/[^ -~]/g, escapeCharacter);
}

/** The file says itself whether it was edited, so that this holds in every clone of the project. */
export function seal(origin: string, manifest: string): string {
  const text = `# Operation: ${origin}\n${manifest}`;
  return `# Imported from OpenAPI. A new import leaves an edited file alone. Digest: ${digestOf(text)}\n${text}`;
}

export function isUnedited(text: string): boolean {
  const [line, digest] = SEAL.exec(text) ?? [];
  return line !== undefined && digestOf(text.slice(line.length)) === digest;
}

export function listProjectSkills(dir: string): ProjectSkill[] {
  return discover(SKILLS, false, { dir, enter: undefined }).skills.map(({ folder }) => {
    const text = readText(join(dir, folder, MANIFEST)) ?? readText(join(dir, folder, MANUAL)) ?? '';
    const id = /^id: *["']?([\w-]+)/m.exec(text)?.[1] ?? /^name: *["']?([\w-]+)/m.exec(text)?.[1] ?? basename(folder);
    return { id, folder, origin: ORIGIN.exec(text)?.[1] };
  });
}

/** With the line ends that git may have changed put back. */
export function readText(file: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(file)).replaceAll('\r\n', '\n');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

/** A running server never sees half a file. */
export function writeWhole(file: string, text: string): void {
  const temporary = join(dirname(file), `.${randomUUID()}`);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(temporary, text);
  renameSync(temporary, file);
}

function digestOf(text: string): string {
  return hash('sha256', text).slice(0, 16);
}
