import { hash } from 'node:crypto';
import { lstatSync } from 'node:fs';
import { isAdmin } from '../../auth/permissions.js';
import { rulesAdmit } from '../../auth/role-rules.js';
import { digestOfFiles } from '../../authoring/packages/contents.js';
import { librariesOf } from '../../authoring/packages/libraries.js';
import { diffPermissions, diffValues } from '../../authoring/packages/permissions.js';
import { readFolder } from '../../authoring/packages/read-folder.js';
import { NO_CODE } from '../../build/no-code.js';
import type { Files } from '../../build/source.js';
import type { CatalogEntry } from '../../catalog/catalog.js';
import type { MarketOptions } from './options.js';
import { grantFolders } from '../../catalog/grant-folders.js';
import { type Caller, possibleOwners } from '../../core/caller.js';
import type { Manifest } from '../../core/manifest.js';
import type { Skill } from '../../core/skill.js';
import { parseRef, semver } from '../../core/skill-ref.js';
import { kindOf } from '../../kinds/kinds.js';
import { lapseOf, readGrants } from '../../secrets/grants.js';
import { folderOf, type Row, SUMMARIES, type SummaryRow } from './rows.js';
import type { ReleaseReview } from './submission.js';
import { warningsAbout } from './warnings.js';

export interface Assessment {
  review: ReleaseReview;
  /** How many versions of the skill the marketplace had released. */
  released: number;
}

/** The skill as it would be once released. */
export function prospectOf({ settings }: MarketOptions, row: Row): Skill {
  const manifest = JSON.parse(row.manifest) as Manifest;
  const { id, version } = manifest;
  const allowedHosts = settings().skills[id]?.allowed_hosts ?? manifest.network_policy.allowed_hosts;
  const { name: kind, traits } = kindOf(manifest);
  return {
    id,
    version,
    folder: folderOf(row),
    manifest,
    kind,
    traits,
    allowedHosts,
    folders: grantFolders(manifest, settings().skills[id]?.folders).folders,
    stated: [],
    config: {},
    code: NO_CODE,
  };
}

/** Undefined where the id belongs to a skill that the reviewer may not call, and so may neither read nor replace. */
export async function assess(
  options: MarketOptions,
  caller: Caller,
  row: Row,
  files: Files,
): Promise<Assessment | undefined> {
  const { db, releases, resolver, secrets } = options;
  await options.mirror?.catchUp();
  const history = await db.read<SummaryRow>(`${SUMMARIES} WHERE skill = ? AND status IN ('releasing', 'released')`, [
    row.skill,
  ]);
  const grants = await readGrants(db, row.skill);
  const { current, rollout } = releases.get(row.skill) ?? {};
  if (current && !isAdmin(caller) && !resolver.find(caller, row.skill)) return undefined;
  const earlier = currentFiles(options, row);
  const serving = current?.skill;
  const next = prospectOf(options, row);
  const owner = serving?.manifest.owner;
  const shown = {
    folder: next.folder,
    ...(current && { current: { version: current.version, folder: current.folder, ...(owner && { owner }) } }),
    ...rightsChanged(options, row, earlier, files),
    secrets: next.manifest.required_secrets.map((name) => ({
      name,
      granted_now: grants.some((grant) => grant.name === name && serving && !lapseOf(grant, serving)),
    })),
    warnings: await warningsAbout(options, { caller, row, next, files, history }),
  };
  const basis = hash('sha256', JSON.stringify([row.id, row.digest, digestOfFiles(earlier), shown])).slice(0, 32);
  const blockers = [...blockersOf(options, next, history)];
  if (possibleOwners(caller).includes(row.submitter))
    blockers.push('You submitted it, so someone else must approve it.');
  if (!isAdmin(caller) && shown.secrets.some(({ granted_now }) => granted_now))
    blockers.push('It needs secrets that the current version holds, which only an admin may grant to it.');
  // These are no part of the basis, so that storing a value or changing a share calls for no second review.
  const valueless = await secrets.withoutValue(next);
  const review = {
    basis,
    ...shown,
    secrets: shown.secrets.map((secret) => ({ ...secret, has_value: !valueless.includes(secret.name) })),
    ...(rollout && { ends_rollout: { version: rollout.candidate.version, percent: rollout.percent } }),
    blockers,
  };
  return { review, released: history.length };
}

/** Against the current version, whose files are `earlier`. */
export function rightsChanged(
  options: MarketOptions,
  row: Row,
  earlier: Files,
  files: Files,
): Pick<ReleaseReview, 'permissions' | 'roles' | 'libraries'> {
  const serving = options.releases.get(row.skill)?.current.skill;
  const next = prospectOf(options, row);
  const { roles } = options.settings();
  const rolesOf = (skill: Skill | undefined): string[] =>
    Object.keys(roles).filter((name) => skill && rulesAdmit({ roles }, [name], 'allow', { id: skill.id, skill }));
  return {
    permissions: diffPermissions(serving?.manifest, next.manifest),
    roles: diffValues('roles', rolesOf(serving), rolesOf(next)),
    libraries: diffValues('libraries', librariesOf(earlier, ['']), librariesOf(files, [''])),
  };
}

/** Empty for a new skill. */
export function currentFiles({ releases, catalog, settings }: MarketOptions, row: Row): Files {
  const current = releases.get(row.skill)?.current;
  if (!current) return new Map();
  try {
    return readFolder(catalog.pathOf(current.folder), settings().limits).files;
  } catch {
    // The folder is gone, or holds what no package can. Every file then shows as new.
    return new Map();
  }
}

function* blockersOf({ catalog, releases }: MarketOptions, next: Skill, history: SummaryRow[]): Generator<string> {
  const { id, version, folder, manifest } = next;
  if ([...history, ...catalog.versionsOf(id)].some((other) => semver().eq(other.version, version)))
    yield `${id}@${version} exists or was released before, and a version never changes. It needs a new version.`;
  else if (lstatSync(catalog.pathOf(folder), { throwIfNoEntry: false }))
    yield `${folder} exists. An operator can move it away.`;
  if (history.some(({ status }) => status === 'releasing'))
    yield `Another version of "${id}" is being released. Wait for it.`;
  if (releases.isDisabled(next)) yield `"${id}" is switched off. An operator can run "skillyard enable ${id}".`;
  const reaches = (ref: string): boolean =>
    parseRef(ref).id === id && semver().satisfies(version, parseRef(ref).range ?? '*');
  const trusting = ({ skill }: CatalogEntry): boolean =>
    Boolean(
      skill?.stated.includes('side_effect') && !skill.manifest.side_effect && skill.manifest.dependencies.some(reaches),
    );
  if (
    !kindOf(manifest).traits.inheritsEffects &&
    (manifest.side_effect || manifest.emits.length > 0) &&
    catalog.entries().some(trusting)
  )
    yield 'It has side effects, and would break a skill that calls it and states "side_effect: false".';
  for (const ref of manifest.dependencies) {
    const { id: needed, range } = parseRef(ref);
    const found = [...catalog.versionsOf(needed), ...(needed === id ? [next] : [])];
    if (!found.some((one) => range === undefined || semver().satisfies(one.version, range)))
      yield `It needs ${ref}, which this project does not have.`;
  }
}
