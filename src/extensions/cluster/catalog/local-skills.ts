import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { SizeLimits } from '../../../authoring/packages/contents.js';
import { BuildFailure } from '../../../build/build-failure.js';
import { SharedCode } from '../../../build/shared/shared-code.js';
import type { Files } from '../../../build/source.js';
import { type DiscoverOptions, discover } from '../../../catalog/discover.js';
import { gatherFolder } from '../../../catalog/gather-folder.js';
import { messageOf } from '../../../core/errors.js';
import { parentOf, SKILLS } from '../../../core/layout.js';
import { formatProblem, type Problem } from '../../../core/problem.js';
import { digestOfBuild } from '../../../store/digest.js';
import { DiskCache } from '../../../store/disk-cache.js';
import { packFolder } from './folder-archive.js';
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
  readonly #limits: () => SizeLimits;
  readonly #shared: SharedCode;
  /** The files of the folders that may share code, as they were last surveyed. */
  readonly #gathered = new Map<string, Files>();

  /** `onChange` is told the skills whose shared code was edited. */
  constructor(dir: string, limits: () => SizeLimits, stateDir?: string, onChange?: (folders: Set<string>) => void) {
    const cache = stateDir ? new DiskCache(join(stateDir, 'cache/cluster/shared.json'), digestOfBuild()) : undefined;
    this.#shared = new SharedCode({ dir, limits, cache, onChange });
    this.#limits = limits;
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
        survey.digests.set(folder, await this.#digestOf(folder));
      } catch (error) {
        const problems = error instanceof BuildFailure ? error.problems : undefined;
        survey.refused.set(folder, problems?.map(formatProblem).join(' ') ?? messageOf(error));
      }
    }
    this.#reader.save();
    this.#shared.save();
    return survey;
  }

  close(): void {
    this.#shared.close();
  }

  readonly archiveOf: ArchiveSource = (folder, digest) => {
    try {
      const gathered = this.#gathered.get(folder);
      const archive = gathered ? packFolder(gathered, this.#limits()) : this.#reader.read(join(this.#dir, folder));
      return archive.digest === digest ? archive : undefined;
    } catch {
      // The folder is being edited. The next scan picks up the result.
      return undefined;
    }
  };

  #digestOf(folder: string): Promise<string> {
    this.#gathered.delete(folder);
    return this.#reader.digestWith(join(this.#dir, folder), async (own) => {
      const gathered = await gatherFolder(this.#shared, folder, own);
      if (gathered.looksOutside) this.#gathered.set(folder, gathered.files);
      return gathered;
    });
  }
}
