import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { SizeLimits } from '../../../authoring/packages/contents.js';
import { type DiscoverOptions, discover } from '../../../catalog/discover.js';
import { messageOf } from '../../../core/errors.js';
import { parentOf, SKILLS } from '../../../core/layout.js';
import type { Problem } from '../../../core/problem.js';
import { FolderReader } from './folder-reader.js';
import { type ArchiveSource, isUnder } from './folder-table.js';

export interface Survey {
  /** By outermost skill folder. A skill inside another travels with it. */
  digests: Map<string, string>;
  /** Why a folder cannot be published, by folder. */
  refused: Map<string, string>;
  /** Problems that belong to no skill, such as a misnamed manifest. */
  strays: Problem[];
}

const FOLDERS_PER_TURN = 50;

/** The skills in a project's own folder. */
export class LocalSkills {
  readonly #dir: string;
  readonly #reader: FolderReader;

  constructor(dir: string, limits: () => SizeLimits, stateDir?: string) {
    this.#dir = dir;
    this.#reader = new FolderReader(limits, stateDir && join(stateDir, 'cache/cluster/local.json'));
  }

  /** No scope may lie inside a skill. */
  async survey(scopes: ReadonlySet<string> = new Set([SKILLS]), enter?: DiscoverOptions['enter']): Promise<Survey> {
    const found = [...scopes]
      .filter((scope) => !isUnder(parentOf(scope), scopes))
      .map((scope) => discover(scope, false, { dir: this.#dir, enter }));
    const folders = new Set(found.flatMap(({ skills }) => skills.map(({ folder }) => folder)));
    const strays = found.flatMap(({ problems }) => problems).filter(({ file }) => !isUnder(file, folders));
    const survey: Survey = { digests: new Map(), refused: new Map(), strays };
    for (const [at, folder] of [...folders].entries()) {
      if (isUnder(parentOf(folder), folders)) continue;
      if (at % FOLDERS_PER_TURN === FOLDERS_PER_TURN - 1) await setImmediate();
      try {
        survey.digests.set(folder, this.#reader.digest(join(this.#dir, folder)));
      } catch (error) {
        survey.refused.set(folder, messageOf(error));
      }
    }
    this.#reader.save();
    return survey;
  }

  readonly archiveOf: ArchiveSource = (folder, digest) => {
    try {
      const archive = this.#reader.read(join(this.#dir, folder));
      return archive.digest === digest ? archive : undefined;
    } catch {
      // The folder is being edited. The next scan picks up the result.
      return undefined;
    }
  };
}
