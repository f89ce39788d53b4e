import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { type Caller, ownerOf } from '../../core/caller.js';
import { messageOf, SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import { removeUntrusted } from '../confine/file-tree.js';
import { dataNameOf } from './data-name.js';
import { DataStore, type DataStoreOptions } from './data-store.js';
import { FolderSet, isDiskFull, measureData } from './folder-set.js';
import { openFolder } from './granted-folders.js';
import { pathFrom } from './protected-paths.js';

/** Works out which folders of the machine a skill's process gets. Its methods reject with `SKILL_UNAVAILABLE`. */
export class SkillFolders {
  readonly data: DataStore;
  readonly #options: DataStoreOptions;

  constructor(options: DataStoreOptions) {
    this.#options = options;
    this.data = new DataStore(options);
  }

  async open(skill: Skill, caller: Caller): Promise<FolderSet> {
    const { filesystem, isolation } = skill.manifest;
    if (!filesystem.data) return this.#granted(skill);
    const path = await this.data.open(dataNameOf(skill), isolation === 'shared' ? undefined : ownerOf(caller));
    const fileBytes = this.#options.settings().files.data_bytes;
    const access = isDiskFull(path) || (await measureData(path)) > fileBytes ? 'remove' : 'write';
    const folders = this.#granted(skill);
    folders.add({ name: 'data', path, access, fileBytes });
    return folders;
  }

  /** For a trial load. It gets an empty data folder, so that a version that does not serve yet cannot change real data. */
  async whileTrying(skill: Skill, work: (folders: FolderSet) => Promise<void>): Promise<void> {
    const { stateDir, settings } = this.#options;
    const folders = this.#granted(skill);
    if (!skill.manifest.filesystem.data) return work(folders);
    await this.data.check(dataNameOf(skill));
    mkdirSync(join(stateDir, 'run'), { recursive: true, mode: 0o700 });
    const path = realpathSync.native(mkdtempSync(join(stateDir, 'run', 'trial-data-')));
    folders.add({ name: 'data', path, access: 'write', fileBytes: settings().files.data_bytes });
    await work(folders).finally(() => removeUntrusted(path));
  }

  #granted({ id, folders: granted = {} }: Skill): FolderSet {
    const { dir, settings } = this.#options;
    const folders = new FolderSet();
    for (const [name, folder] of Object.entries(granted)) {
      try {
        const path = openFolder(this.#options, folder);
        const fileBytes = settings().files.max_bytes;
        const access = folder.access === 'write' && isDiskFull(path) ? 'remove' : folder.access;
        folders.add({ name, path, access, fileBytes }, pathFrom(dir, folder.path));
      } catch (cause) {
        const message = `The folder at skills.${id}.folders.${name} in skillyard.yaml ${messageOf(cause)}`;
        throw new SkillError('SKILL_UNAVAILABLE', message, { cause });
      }
    }
    return folders;
  }
}
