import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { readBounded } from '../../config/read-bounded.js';
import { DEFAULT_SETTINGS } from '../../config/settings.js';
import { SkillError } from '../../core/errors.js';
import { MANIFEST } from '../../core/layout.js';
import { checkManifest } from '../../kinds/kinds.js';
import { openStateFolder } from '../../store/state-folder.js';
import { placeFolder, type SkillFiles } from '../scaffold/add-skills.js';
import { permissionLines } from '../scaffold/readme.js';

export interface DraftRecord {
  id: string;
  request: string;
  model: string;
  created_at: string;
  rounds: number;
  /** What its last check and test found. Empty where it passed. */
  faults: string[];
}

export interface Draft extends DraftRecord {
  folder: string;
  /** Read from the files as they are now, since a person may have edited them. */
  permissions: string[];
  files: Record<string, Buffer>;
}

const DRAFTS = '.skillyard/drafts';

/** A project's drafts: `ID/` holds the skill, and `ID.json` how it came about. The catalog never looks here. */
export class DraftStore {
  readonly #dir: string;
  readonly #root: string;

  constructor(dir: string) {
    this.#dir = dir;
    this.#root = join(dir, DRAFTS);
  }

  ids(): string[] {
    const names = existsSync(this.#root) ? readdirSync(this.#root) : [];
    return names.filter((name) => names.includes(`${name}.json`)).sort();
  }

  record(id: string): DraftRecord {
    return JSON.parse(readFileSync(`${this.#pathOf(id)}.json`, 'utf8')) as DraftRecord;
  }

  async read(id: string): Promise<Draft> {
    const path = this.#pathOf(id);
    const files: Draft['files'] = {};
    for (const entry of readdirSync(path, { recursive: true, withFileTypes: true })) {
      if (entry.isDirectory()) continue;
      const file = join(entry.parentPath, entry.name);
      if (!entry.isFile()) throw new SkillError('INVALID_INPUT', `${file} is not a plain file. Replace or remove it.`);
      files[relative(path, file)] = readBounded(file, DEFAULT_SETTINGS.limits.code_bytes, 'the limit');
    }
    const { manifest } = await checkManifest(files[MANIFEST] ?? Buffer.alloc(0));
    const permissions = manifest ? permissionLines(manifest) : ['Unknown, since skill.yaml is not valid'];
    return { ...this.record(id), folder: `${DRAFTS}/${id}`, permissions, files };
  }

  add(record: DraftRecord, files: SkillFiles): void {
    openStateFolder(this.#dir);
    mkdirSync(this.#root, { recursive: true });
    placeFolder(join(this.#root, record.id), files);
    this.note(record);
  }

  note(record: DraftRecord): void {
    writeFileSync(join(this.#root, `${record.id}.json`), JSON.stringify(record));
  }

  remove(id: string): void {
    const path = this.#pathOf(id);
    rmSync(path, { recursive: true });
    rmSync(`${path}.json`);
  }

  #pathOf(id: string): string {
    if (this.ids().includes(id)) return join(this.#root, id);
    throw new SkillError('NOT_FOUND', `There is no draft ${JSON.stringify(id)}. "skillyard drafts" lists them.`);
  }
}
