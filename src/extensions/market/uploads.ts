import { stringify } from 'yaml';
import { readPackage, type SkillPackage, writePackage } from '../../authoring/packages/archive.js';
import { digestOfFiles, sortedPaths } from '../../authoring/packages/contents.js';
import type { MarketOptions } from './options.js';
import { readYaml } from '../../config/yaml/read-yaml.js';
import { type Caller, ownerOf } from '../../core/caller.js';
import { DAY_MS } from '../../core/durations.js';
import { invalidInput, SkillError } from '../../core/errors.js';
import { IdSource } from '../../core/ids.js';
import { isObject, textOf } from '../../core/json.js';
import { MANIFEST } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import type { PackageStorage } from './package-storage.js';
import { requireRight } from './rights.js';
import { eventOf } from './rows.js';
import type { Statement } from './submission.js';
import { vet } from './vet.js';

export type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

interface Received extends SkillPackage {
  bytes: Uint8Array;
  manifest: Manifest;
}

const KEPT_CLOSED = 20;
const MAX_CHARS = { purpose: 1000, owner: 200, reason: 2000 };
const OPEN = "SELECT count(*) AS n FROM submissions WHERE submitter = ? AND status IN ('checking', 'in_review')";
const TODAY = 'SELECT count(*) AS n FROM submissions WHERE submitter = ? AND submitted_at > ?';
const CLOSED = "submitter = ? AND status IN ('failed', 'rejected', 'withdrawn')";

/** Accepts submissions, within each caller's limits. Each method returns the new submission's id. */
export class Uploads {
  readonly #options: MarketOptions;
  readonly #packages: PackageStorage;
  readonly #ids = new IdSource();
  /** By caller: submissions that take memory and time already, and have no row yet. */
  readonly #arriving = new Map<string, number>();

  constructor(options: MarketOptions, packages: PackageStorage) {
    this.#options = options;
    this.#packages = packages;
  }

  /** `size` is what the sender announced, if anything. */
  upload(caller: Caller, statement: Statement, source: Bytes, size = 0): Promise<string> {
    return this.#admit(caller, statement, async () => {
      const { limits, market } = this.#options.settings();
      const chunks: Uint8Array[] = [];
      let held = 0;
      if (size > market.max_bytes) throw tooLarge(market.max_bytes);
      for await (const chunk of source) {
        if ((held += chunk.length) > market.max_bytes) throw tooLarge(market.max_bytes);
        chunks.push(chunk);
      }
      const bytes = Buffer.concat(chunks);
      const bounds = { ...limits, code_bytes: Math.min(limits.code_bytes, market.max_bytes) };
      const read = await readPackage(bytes, bounds).catch((error: unknown) => {
        const tooBig = error instanceof SkillError && error.details.limit === 'limits.code_bytes';
        throw tooBig && bounds.code_bytes === market.max_bytes ? tooLarge(market.max_bytes) : error;
      });
      return { ...read, bytes, manifest: await vet(read, limits) };
    });
  }

  /** `given` is a rules skill's manifest, as an object or as YAML text. */
  manifest(caller: Caller, statement: Statement, given: unknown): Promise<string> {
    return this.#admit(caller, statement, async () => {
      const { limits } = this.#options.settings();
      const text = manifestBytes(this.#options, given);
      const { value } = readYaml(MANIFEST, text);
      if (value && value.rules === undefined)
        throw invalidInput('Only a skill with "rules" can be submitted as a manifest. Pack any other, and upload it.');
      const { owner = value?.owner, latency_goal_ms = value?.latency_goal_ms } = statement;
      const stated = { owner, latency_goal_ms };
      // Health and alerts read these two from the manifest. Text is kept as it was typed.
      const filled = typeof given !== 'string' && value && stringify({ ...value, ...stated }, { lineWidth: 0 });
      const files = new Map([[MANIFEST, filled ? Buffer.from(filled) : text]]);
      const manifest = await vet({ name: 'submitted', files }, limits);
      const made = { name: manifest.id, files, digest: digestOfFiles(files) };
      return { ...made, bytes: await writePackage(made), manifest };
    });
  }

  async #admit(caller: Caller, statement: Statement, receive: () => Promise<Received>): Promise<string> {
    requireRight(this.#options, caller, 'submit');
    const { latency_goal_ms: goal } = statement;
    const purpose = checkText('purpose', statement.purpose);
    if (goal !== undefined && !(Number.isInteger(goal) && goal > 0 && goal <= 2e9))
      throw invalidInput('"latency_goal_ms" must be a whole number of milliseconds, from 1 to 2000000000.');
    const ahead = this.#arriving.get(ownerOf(caller)) ?? 0;
    this.#arriving.set(ownerOf(caller), ahead + 1);
    try {
      await this.#checkRoom(caller, ahead);
      return await this.#store(caller, { ...statement, purpose }, await receive());
    } finally {
      const left = (this.#arriving.get(ownerOf(caller)) ?? 1) - 1;
      if (left > 0) this.#arriving.set(ownerOf(caller), left);
      else this.#arriving.delete(ownerOf(caller));
    }
  }

  async #checkRoom({ id }: Caller, ahead: number): Promise<void> {
    const { db, settings } = this.#options;
    const { max_open, max_per_day } = settings().market;
    const [open] = await db.read<{ n: number }>(OPEN, [id]);
    const [today] = await db.read<{ n: number }>(TODAY, [id, Date.now() - DAY_MS]);
    if (Number(open?.n) + ahead >= max_open)
      throw limited(`You have ${max_open} open submissions (market.max_open). Withdraw one, or wait for its review.`);
    if (Number(today?.n) >= max_per_day)
      throw limited(`You have made ${max_per_day} submissions in 24 hours (market.max_per_day). Try again later.`);
  }

  async #store(caller: Caller, statement: Statement, received: Received): Promise<string> {
    const { audit, lease, settings, resolver } = this.#options;
    const { manifest, files, digest } = received;
    const { id: skill, version, kind, description } = manifest;
    // Of a skill that the caller may not see, only the reviewer is told.
    if (resolver.find(caller, `${skill}@${version}`))
      throw invalidInput(`${skill}@${version} is here already, and a version never changes. Raise the version.`);
    const owner = statement.owner ?? manifest.owner;
    if (owner === undefined)
      throw invalidInput(
        'Nobody is named as its owner. Put "owner" in the manifest, or pass --owner (owner over HTTP).',
      );
    const now = Date.now();
    const row = {
      id: this.#ids.callId(now),
      status: 'checking',
      skill,
      version,
      kind,
      description: description.replaceAll('\0', ''),
      purpose: statement.purpose,
      skill_owner: checkText('owner', owner),
      latency_goal_ms: statement.latency_goal_ms ?? Math.ceil(manifest.latency_goal_ms),
      digest,
      signer: received.signer ?? null,
      submitter: ownerOf(caller),
      door: caller.door,
      submitted_at: now,
      owner: lease.owner,
      manifest: JSON.stringify(manifest),
      files: JSON.stringify(
        sortedPaths(files).map((path) => ({ path, bytes: files.get(path)?.length, change: 'added' })),
      ),
    };
    const columns = Object.keys(row);
    const { max_open, max_per_day } = settings().market;
    await this.#packages.save(row.id, received.bytes);
    const pruned = await lease.take<{ id?: string }>(
      [
        {
          sql: `SELECT 1 AS room WHERE (${OPEN}) < ? AND (${TODAY}) < ?`,
          params: [ownerOf(caller), max_open, ownerOf(caller), now - DAY_MS, max_per_day],
          required: true,
        },
        {
          sql: `INSERT INTO submissions (${columns.join()}) VALUES (${columns.map(() => '?').join()})`,
          params: Object.values(row),
        },
        audit.statement(eventOf(row, 'submitted', caller, { owner: row.skill_owner, purpose: row.purpose })),
        {
          sql: `DELETE FROM submissions WHERE ${CLOSED} AND submitted_at < ?
            AND id NOT IN (SELECT id FROM submissions WHERE ${CLOSED} ORDER BY id DESC LIMIT ${KEPT_CLOSED}) RETURNING id`,
          params: [ownerOf(caller), now - DAY_MS, ownerOf(caller)],
        },
      ],
      { sync: true },
    );
    for (const { id } of pruned ?? [row]) if (id) await this.#packages.remove(id);
    if (!pruned) throw limited('Another submission of yours took the last place (market.max_open or max_per_day).');
    await this.#packages.removeOrphans();
    return row.id;
  }
}

export function manifestBytes({ settings }: MarketOptions, given: unknown): Buffer {
  const { limits, market } = settings();
  if (typeof given !== 'string' && !isObject(given)) throw invalidInput('"manifest" must be an object, or YAML text.');
  const text = Buffer.from(textOf(given));
  const most = Math.min(limits.manifest_bytes, market.max_bytes);
  if (text.length > most) throw new SkillError('TOO_LARGE', `The manifest has more than ${most} bytes. Shorten it.`);
  return text;
}

export function checkText(name: keyof typeof MAX_CHARS, given: string | undefined): string {
  const text = given?.trim() ?? '';
  if (text !== '' && text.length <= MAX_CHARS[name] && !text.includes('\0')) return text;
  throw invalidInput(`Give the ${name}, as text of at most ${MAX_CHARS[name]} characters.`);
}

function tooLarge(most: number): SkillError {
  const message = `The package has more than ${most} bytes, packed or unpacked (market.max_bytes). Make it smaller.`;
  return new SkillError('TOO_LARGE', message, { details: { limit: 'market.max_bytes' } });
}

function limited(message: string): SkillError {
  return new SkillError('RATE_LIMITED', message);
}
