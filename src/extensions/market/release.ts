import { existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { digestOfFiles } from '../../authoring/packages/contents.js';
import { readFolder } from '../../authoring/packages/read-folder.js';
import { followFolders, RELEASES_TOPIC } from '../../catalog/releases/release-rows.js';
import { isError } from '../../config/yaml/finding.js';
import type { Caller } from '../../core/caller.js';
import { asSkillError, invalidInput } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import { checkWorkflow } from '../../kinds/workflow/check/check-workflow.js';
import { holding } from '../../sandbox/folders/data-store.js';
import { type Grant, grantFor, saveGrant } from '../../secrets/grants.js';
import type { Statement } from '../../store/database.js';
import type { PackageStorage } from './package-storage.js';
import type { MarketOptions, ProjectView } from './options.js';
import { placementOf } from './placement.js';
import { prospectOf } from './review.js';
import { eventOf, folderOf, move, type Row, type StoredApproval } from './rows.js';

const NOTICE_MS = 20_000;
const LOOK_EVERY_MS = 20;

/**
 * Puts an approved submission in place, or undoes the approval. Each step can be repeated after a crash, and their
 * order leaves the earlier version serving until the last one.
 */
export async function release(
  options: MarketOptions,
  row: Row,
  packages: PackageStorage,
  closing: AbortSignal,
): Promise<void> {
  const { db, audit } = options;
  const approval = JSON.parse(row.approval ?? '') as StoredApproval;
  // The approval is the authority, and the audit log names who gave it.
  const reviewer: Caller = { id: row.decided_by ?? '', roles: ['admin'], door: approval.door };
  await options.mirror?.catchUp();
  const target = options.catalog.pathOf(folderOf(row));
  const placement = placementOf(options, row);
  const dependants = options.catalog
    .entries()
    .flatMap(({ id, version, skill }) => (skill?.manifest.dependencies.length ? [`${id}@${version}`] : []));
  let placed = false;
  try {
    if (!existsSync(target)) {
      await placement.put(await packages.files(row), () => prepare(options, row, approval, reviewer));
    } else if (digestOfFiles(readFolder(target, options.settings().limits).files) !== row.digest) {
      throw invalidInput(`${folderOf(row)} holds other files. Move them away.`);
    }
    placed = true;
    const { canary_percent: percent, allow_major: allowMajor = false } = approval;
    const ref = `${row.skill}@${row.version}`;
    await withFolderKnown(options, row, closing, async ({ releases, skills }) => {
      if (dependants.some((one) => !skills.find(reviewer, one)))
        throw invalidInput('A skill that calls it no longer loads beside it. Compare their schemas and side effects.');
      if (breaksWorkflow(dependants, (one) => skills.find(reviewer, one), prospectOf(options, row)))
        throw invalidInput(
          "A workflow's step would fail with it. Compare its schemas with those of the current version.",
        );
      if (percent === undefined) await releases.promote(reviewer, ref);
      else await releases.rollout(reviewer, ref, { percent, allowMajor });
    });
  } catch (thrown) {
    const { code, message: reason } = asSkillError(thrown);
    if (closing.aborted || code === 'STORE_UNAVAILABLE') throw thrown;
    await placement.undo(placed);
    const undecided = { decided_by: null, decided_at: null, approval: null };
    const undone = move(row.id, ['releasing'], { status: 'in_review', reason, ...undecided });
    await db.write([undone, dropGrantsOf(row), audit.statement(eventOf(row, 'undone', reviewer, { reason }))], {
      sync: true,
    });
    return;
  }
  const event = eventOf(row, 'released', reviewer, { folder: folderOf(row), percent: approval.canary_percent ?? 100 });
  await db.write([move(row.id, ['releasing'], { status: 'released' }), audit.statement(event)], { sync: true });
}

/** For a step that names no version, the catalog only warns: it cannot know which one will be current. */
function breaksWorkflow(dependants: string[], find: (ref: string) => Skill | undefined, next: Skill): boolean {
  return dependants.some((ref) => {
    const skill = find(ref);
    if (!skill?.manifest.dependencies.includes(next.id) || skill !== find(skill.id)) return false;
    const errorsWith = (step: Skill | undefined): number =>
      checkWorkflow(skill.manifest, (one) => (one === next.id ? step : find(one))?.manifest).filter(isError).length;
    return errorsWith(next) > errorsWith(find(next.id));
  });
}

/** Makes sure that the new folder inherits no traffic, secret or data from a record left by another version. */
async function prepare(options: MarketOptions, row: Row, approval: StoredApproval, reviewer: Caller): Promise<void> {
  const { releases, revisions, audit } = options;
  const current = releases.get(row.skill)?.current;
  const skill = prospectOf(options, row);
  const grants = approval.grant_secrets ? skill.manifest.required_secrets.map((name) => grantFor(name, skill)) : [];
  const granting = ({ name, ...detail }: Grant): Statement =>
    audit.statement({ actor: reviewer, action: 'secret.granted', subject: name, detail });
  await revisions.change(RELEASES_TOPIC, [
    ...(current ? [followFolders([[row.skill, current.version, current.folder, '']])] : [holding(row.skill, true)]),
    {
      sql: 'UPDATE releases SET candidate = NULL, percent = NULL, rollout_since = NULL WHERE skill = ? AND candidate = ?',
      params: [row.skill, row.version],
    },
    dropGrantsOf(row),
    ...grants.flatMap((grant) => [saveGrant(grant), granting(grant)]),
  ]);
}

function dropGrantsOf(row: Row): Statement {
  return { sql: 'DELETE FROM secret_grants WHERE skill = ? AND folder = ?', params: [row.skill, folderOf(row)] };
}

/** A server's catalog notices the folder by itself. A command's does not, so it opens the project anew. */
async function withFolderKnown(
  options: MarketOptions,
  row: Row,
  signal: AbortSignal,
  work: (project: ProjectView) => Promise<void>,
): Promise<void> {
  const { catalog, dir, log, longLived } = options;
  const isKnown = (): boolean => catalog.versionsOf(row.skill).some(({ folder }) => folder === folderOf(row));
  const deadline = Date.now() + (longLived ? NOTICE_MS : 0);
  while (!isKnown() && Date.now() < deadline) await delay(LOOK_EVERY_MS, undefined, { signal });
  if (isKnown()) return work({ releases: options.commands, skills: options.resolver });
  const fresh = await options.openRuntime({ dir, log, longLived: false });
  await work(fresh).finally(() => fresh.close());
}
