import { pauser } from '../core/pauser.js';
import { Entry, type EntryServices } from './catalog-entry.js';
import type { SkillFolder } from './discover.js';
import { renameNamesakes } from './distinct-ids.js';
import { type EntryIndex, indexEntries } from './entry-index.js';
import { type Pass, SLICE_MS } from './folder-reader.js';
import { LostSafeguards } from './manifest/lost-safeguards.js';
import type { ReadManifest } from './manifest/manifest-reader.js';

type Fresh = Map<string, { entry: Entry; source: SkillFolder }>;

/** The entries that serve, by folder and by id. */
export class EntryTable {
  readonly byFolder = new Map<string, Entry>();
  index: EntryIndex = new Map();
  readonly #services: EntryServices;
  readonly #safeguards = new LostSafeguards();

  constructor(services: EntryServices) {
    this.#services = services;
  }

  /** Makes entries for the folders that were read again or got another id. They do not serve yet. */
  async prepare({ folders, inScope }: Pass): Promise<Fresh> {
    const fresh: Fresh = new Map();
    const renamed = renameNamesakes(folders.values());
    const pause = pauser(SLICE_MS);
    for (const [folder, { source, read: written }] of folders) {
      const read = renamed.get(folder) ?? written;
      const previous = this.byFolder.get(folder);
      if (!inScope(folder) && previous?.read === read) continue;
      const entry = await Entry.create(folder, this.#safeguards.check(source, read), previous, this.#services);
      fresh.set(folder, { entry, source });
      await pause();
    }
    return fresh;
  }

  /** Says whether an entry came, went or changed. */
  swap({ inScope }: Pass, fresh: Fresh): boolean {
    let changed = false;
    for (const [folder, { code }] of this.byFolder) {
      if (!inScope(folder) || fresh.get(folder)?.entry.code === code) continue;
      code.discard();
      this.byFolder.delete(folder);
      changed = true;
    }
    for (const [folder, { entry }] of fresh) {
      changed ||= this.byFolder.get(folder) !== entry;
      this.byFolder.set(folder, entry);
    }
    return changed;
  }

  /** Gives the new entry, or undefined if an edit has replaced this one already. */
  async replace(entry: Entry, read: ReadManifest): Promise<Entry | undefined> {
    const { folder } = entry;
    if (this.byFolder.get(folder) !== entry) return undefined;
    const next = await Entry.create(folder, { ...read }, entry, this.#services);
    this.byFolder.set(folder, next);
    return next;
  }

  reindex(): void {
    this.index = indexEntries(this.byFolder.values());
  }
}
