import type { MarketOptions } from './options.js';
import type { Caller } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import { parseRef } from '../../core/skill-ref.js';
import type { PackageStorage } from './package-storage.js';
import { requireRight } from './rights.js';
import { eventOf, folderOf, SUMMARIES, type SummaryRow, timeOf } from './rows.js';
import type { Offer } from './submission.js';

/** What other projects can install: released versions that still serve here, and that the caller may call. */
export class Offers {
  readonly #options: MarketOptions;
  readonly #packages: PackageStorage;

  constructor(options: MarketOptions, packages: PackageStorage) {
    this.#options = options;
    this.#packages = packages;
  }

  async list(caller: Caller): Promise<Offer[]> {
    requireRight(this.#options, caller, 'install');
    const rows = await this.#options.db.read<SummaryRow>(`${SUMMARIES} WHERE status = 'released' ORDER BY skill, id`);
    return rows.filter((row) => this.#isOffered(caller, row)).map((row) => this.#offerOf(row));
  }

  async get(caller: Caller, ref: string): Promise<Offer> {
    return this.#offerOf(await this.#find(caller, ref));
  }

  async download(caller: Caller, ref: string): Promise<Buffer> {
    const row = await this.#find(caller, ref);
    const bytes = await this.#packages.bytes(row.id);
    this.#options.audit.note(eventOf(row, 'downloaded', caller));
    return bytes;
  }

  async #find(caller: Caller, ref: string): Promise<SummaryRow> {
    const { db, resolver } = this.#options;
    requireRight(this.#options, caller, 'install');
    const skill = resolver.find(caller, ref);
    const sql = `${SUMMARIES} WHERE status = 'released' AND skill = ? AND version = ?`;
    const [row] = skill ? await db.read<SummaryRow>(sql, [skill.id, skill.version]) : [];
    if (row && this.#isOffered(caller, row)) return row;
    const what = parseRef(ref).range === undefined ? 'current version' : 'such version';
    const message = `The marketplace offers no ${what} of ${JSON.stringify(ref.slice(0, 200))}. "skillyard market releases" lists what it has.`;
    throw new SkillError('NOT_FOUND', message);
  }

  #isOffered(caller: Caller, row: SummaryRow): boolean {
    const skill = this.#options.resolver.find(caller, `${row.skill}@${row.version}`);
    return skill?.folder === folderOf(row) && !this.#options.releases.isDisabled(skill);
  }

  #offerOf(row: SummaryRow): Offer {
    const { skill: id, version, description, purpose, skill_owner: owner, digest, signer } = row;
    const current = this.#options.releases.get(id)?.current.version === version;
    return {
      id,
      version,
      description,
      purpose,
      owner,
      digest,
      ...(signer && { signer }),
      released_at: timeOf(row.decided_at),
      current,
    };
  }
}
