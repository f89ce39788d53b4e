import { isAdmin, requireIdentity } from '../../auth/permissions.js';
import { majorOf } from '../../catalog/releases/releases.js';
import type { Page } from '../../core/call-record.js';
import { type Caller, describeOwner, ownerOf, possibleOwners } from '../../core/caller.js';
import { invalidInput, SkillError } from '../../core/errors.js';
import type { Statement as Sql } from '../../store/database.js';
import { readPage } from '../../store/read-page.js';
import { compare, toStored } from './comparison.js';
import { type Bytes, checkText, Uploads } from './uploads.js';
import { Offers } from './offers.js';
import { PackageStorage } from './package-storage.js';
import type { MarketOptions } from './options.js';
import { assess } from './review.js';
import { hasRight, refusal, requireRight } from './rights.js';
import { eventOf, move, OPEN, type Row, SUMMARIES, type SummaryRow, summaryOf } from './rows.js';
import type * as Shape from './submission.js';
import { detailOf, fileOf, NEEDS_ANOTHER_REVIEWER, summaryFor } from './views.js';
import { SubmissionWorker } from './worker.js';

export interface SubmissionQuery {
  status?: Shape.Status | undefined;
  limit?: number | undefined;
  cursor?: string | undefined;
}

/** What people do with submissions. */
export class Submissions {
  readonly offers: Offers;
  readonly worker: SubmissionWorker;
  readonly #options: MarketOptions;
  readonly #packages: PackageStorage;
  readonly #uploads: Uploads;

  constructor(options: MarketOptions, closing: AbortSignal) {
    this.#options = options;
    this.#packages = new PackageStorage(options);
    this.#uploads = new Uploads(options, this.#packages);
    this.offers = new Offers(options, this.#packages);
    this.worker = new SubmissionWorker(options, this.#packages, closing);
  }

  rights(caller: Caller): Shape.MarketRights {
    return {
      may_submit: hasRight(this.#options, caller, 'submit'),
      may_review: hasRight(this.#options, caller, 'review'),
      may_install: hasRight(this.#options, caller, 'install'),
      max_bytes: this.#options.settings().market.max_bytes,
    };
  }

  async upload(caller: Caller, statement: Shape.Statement, bytes: Bytes, size?: number): Promise<Shape.Submission> {
    return this.#begin(caller, await this.#uploads.upload(caller, statement, bytes, size));
  }

  async submitManifest(caller: Caller, statement: Shape.Statement, manifest: unknown): Promise<Shape.Submission> {
    return this.#begin(caller, await this.#uploads.manifest(caller, statement, manifest));
  }

  /** Newest first. Only a reviewer sees those of others. */
  async list(caller: Caller, { status, limit = 100, cursor }: SubmissionQuery): Promise<Page<Shape.Submission>> {
    requireIdentity(caller, 'use the marketplace');
    const submitter = hasRight(this.#options, caller, 'review') ? undefined : ownerOf(caller);
    const query = { select: SUMMARIES, where: { 'status = ?': status, 'submitter = ?': submitter }, limit, cursor };
    return readPage(this.#options.db, query, (row: SummaryRow) => summaryFor(this.#options, caller, row));
  }

  async get(caller: Caller, id: string): Promise<Shape.SubmissionDetail> {
    return detailOf(this.#options, this.#packages, caller, await this.#row(caller, id));
  }

  async file(caller: Caller, id: string, path: string): Promise<Shape.FileView> {
    return fileOf(this.#options, this.#packages, caller, await this.#row(caller, id), path);
  }

  async download(caller: Caller, id: string): Promise<Buffer> {
    return this.#packages.bytes((await this.#row(caller, id)).id);
  }

  async approve(caller: Caller, id: string, approval: Shape.Approval): Promise<Shape.Submission> {
    const { lease, audit } = this.#options;
    requireRight(this.#options, caller, 'review');
    const row = await this.#row(caller, id);
    const released = await this.#judge(caller, row, approval);
    const { basis, canary_percent = null, grant_secrets = false } = approval;
    const stored = JSON.stringify({ ...approval, door: caller.door });
    const comparison = await this.#comparisonToKeep(row);
    const values = {
      ...decision(caller),
      status: 'releasing',
      approval: stored,
      comparison,
      owner: lease.owner,
    } as const;
    // Another version that was approved since the comparison would make it stale.
    const sql = "(SELECT count(*) FROM submissions WHERE skill = ? AND status IN ('releasing', 'released')) = ?";
    await this.#commit([
      move(id, ['in_review'], values, { sql, params: [row.skill, released] }),
      audit.statement(
        eventOf(row, 'approved', caller, {
          submitter: describeOwner(row.submitter),
          basis,
          canary_percent,
          grant_secrets,
        }),
      ),
    ]);
    await this.worker.release(id);
    const after = await this.#row(caller, id);
    if (after.status !== 'in_review') return summaryFor(this.#options, caller, after);
    throw new SkillError('SKILL_UNAVAILABLE', `The release was undone, and it is in review again. ${after.reason}`);
  }

  async reject(caller: Caller, id: string, reason: string): Promise<Shape.Submission> {
    requireRight(this.#options, caller, 'review');
    return this.#end(caller, await this.#row(caller, id), 'rejected', checkText('reason', reason));
  }

  async withdraw(caller: Caller, id: string): Promise<Shape.Submission> {
    const row = await this.#row(caller, id);
    if (row.submitter === ownerOf(caller)) return this.#end(caller, row, 'withdrawn', null);
    throw refusal(this.#options, caller, id, 'Only its submitter may withdraw it. Reject it with a reason.');
  }

  /** Throws unless this approval may release it now. Gives the number of the skill's earlier releases. */
  async #judge(caller: Caller, row: Row, approval: Shape.Approval): Promise<number> {
    const refuse = (message: string): SkillError => refusal(this.#options, caller, row.id, message);
    if (possibleOwners(caller).includes(row.submitter))
      throw refuse('You submitted it, so someone else must approve it.');
    if (row.status !== 'in_review')
      throw invalidInput(`Only a submission in review can be approved, and this one's status is ${row.status}.`);
    if (approval.digest !== row.digest) throw refuse('That is not the digest of this submission. Review it again.');
    if (approval.grant_secrets && !isAdmin(caller)) throw refuse('Only an admin may grant secrets.');
    const assessed = await assess(this.#options, caller, row, await this.#packages.files(row));
    if (!assessed) throw refuse(NEEDS_ANOTHER_REVIEWER);
    const { blockers, basis, secrets } = assessed.review;
    if (blockers.length > 0) throw refuse(blockers.join(' '));
    if (approval.basis !== basis)
      throw refuse('The project has changed since that review, or the basis is wrong. Review it again.');
    const held = secrets.filter(({ granted_now }) => granted_now).map(({ name }) => name);
    if (held.length > 0 && !approval.grant_secrets)
      throw invalidInput(
        `Its calls would fail without ${held.join(', ')}. Pass --grant-secrets (grant_secrets over HTTP).`,
      );
    this.#checkCanary(row, approval);
    return assessed.released;
  }

  #checkCanary(row: Row, { canary_percent: percent, allow_major }: Shape.Approval): void {
    if (percent === undefined) return;
    if (!(percent > 0 && percent <= 100)) throw invalidInput('A canary needs a share above 0 and up to 100 percent.');
    const current = this.#options.releases.get(row.skill)?.current;
    if (!current?.skill)
      throw invalidInput(`"${row.skill}" has no current version, so a canary would get every call. Release it to all.`);
    if (majorOf(current) !== majorOf(row) && !allow_major)
      throw invalidInput(
        `The current version is ${current.version}. Pass --allow-major (allow_major over HTTP) for a canary of another major.`,
      );
  }

  async #begin(caller: Caller, id: string): Promise<Shape.Submission> {
    const submission = summaryOf(await this.#row(caller, id));
    void this.worker.check(id);
    return submission;
  }

  async #end(caller: Caller, row: Row, status: Shape.Status, reason: string | null): Promise<Shape.Submission> {
    if (!OPEN.includes(row.status)) throw invalidInput(`It is no longer open: its status is ${row.status}.`);
    const event = eventOf(row, status, caller, reason ? { reason } : {});
    await this.#commit([
      move(row.id, OPEN, { ...decision(caller), status, reason, comparison: await this.#comparisonToKeep(row) }),
      this.#options.audit.statement(event),
    ]);
    this.worker.stopCheck(row.id);
    return summaryOf(await this.#row(caller, row.id));
  }

  async #commit(statements: Sql[]): Promise<void> {
    if (await this.#options.lease.take(statements, { sync: true })) return;
    throw invalidInput('Someone else has just decided on this skill. Look at the submission again.');
  }

  async #row(caller: Caller, id: string): Promise<Row> {
    requireIdentity(caller, 'use the marketplace');
    const [row] = /^\w+$/.test(id)
      ? await this.#options.db.read<Row>('SELECT * FROM submissions WHERE id = ?', [id])
      : [];
    if (row && (row.submitter === ownerOf(caller) || hasRight(this.#options, caller, 'review'))) return row;
    throw new SkillError(
      'NOT_FOUND',
      'There is no such submission. "skillyard market list" shows those that you may see.',
    );
  }

  /** A package that cannot be read must not stand in the way of its rejection. */
  async #comparisonToKeep(row: Row): Promise<string | null> {
    const files = await this.#packages.files(row).catch(() => undefined);
    return files ? toStored(compare(this.#options, row, files)) : null;
  }
}

function decision(caller: Caller): { decided_by: string; decided_at: number; reason: null } {
  return { decided_by: caller.id, decided_at: Date.now(), reason: null };
}
