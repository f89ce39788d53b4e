import { CallRights } from '../../auth/call-rights.js';
import { readPackage } from '../../authoring/packages/archive.js';
import { readFolder } from '../../authoring/packages/read-folder.js';
import type { Files } from '../../build/source.js';
import { inspectYaml } from '../../catalog/manifest/check-manifest.js';
import { isError } from '../../config/yaml/finding.js';
import { type Caller, ownerOf } from '../../core/caller.js';
import { invalidInput, SkillError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { MANIFEST } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import type { Skill } from '../../core/skill.js';
import { parseRef, semver } from '../../core/skill-ref.js';
import { checkManifest, KINDS } from '../../kinds/kinds.js';
import type { EditableTable, TableCheck, TableProblem } from './editable-table.js';
import type { MarketOptions } from './options.js';
import { hasRight, requireRight } from './rights.js';
import { folderOf, SUMMARIES, type SummaryRow, summaryOf } from './rows.js';
import type { Submission } from './submission.js';
import type { Submissions } from './submissions.js';
import { sourceOf } from './table-source.js';
import { manifestBytes } from './uploads.js';

/** An error in one of these stops the checks of the table, so a second pass runs with these values. */
const STAND_INS: Record<string, string> = { id: 'table', description: 'A table.', version: '1.0.0' };
const TAKEN = `${SUMMARIES} WHERE skill = ? AND status IN ('checking', 'in_review', 'releasing', 'released')`;

/** Opens rule tables for those who may read them anyway, and checks one before it is submitted. It stores nothing. */
export class TableEditing {
  readonly #options: MarketOptions;
  readonly #submissions: Submissions;

  constructor(options: MarketOptions, submissions: Submissions) {
    this.#options = options;
    this.#submissions = submissions;
  }

  async ofSubmission(caller: Caller, id: string): Promise<EditableTable> {
    requireRight(this.#options, caller, 'submit');
    const submission = await this.#submissions.get(caller, id);
    const files = await this.#unpack(await this.#submissions.download(caller, id));
    return this.#open(caller, submission.skill, submission.version, files, submission);
  }

  async ofSkill(caller: Caller, ref: string): Promise<EditableTable> {
    const { catalog, db, resolver, settings } = this.#options;
    requireRight(this.#options, caller, 'submit');
    const { id, version, folder, skill } = resolver.entry(caller, parseRef(ref));
    if (!skill?.manifest.rules) throw notATable(id);
    const rows = await db.read<SummaryRow>(TAKEN, [id]);
    const row = rows.find((one) => one.status === 'released' && folderOf(one) === folder);
    const open = (files: Files): Promise<EditableTable> =>
      this.#open(caller, id, version, files, row && this.#maySee(caller, row) ? summaryOf(row) : undefined);

    if (resolver.show(caller, ref).rules) return open(readFolder(catalog.pathOf(folder), settings().limits).files);
    if (row && this.#maySee(caller, row))
      return open(await this.#unpack(await this.#submissions.download(caller, row.id)));
    if (row && hasRight(this.#options, caller, 'install'))
      return open(await this.#unpack(await this.#submissions.offers.download(caller, `${id}@${version}`)));
    const readers = row ? 'its submitter, reviewers, admins and those who may install it' : 'admins';
    throw new SkillError('FORBIDDEN', `The rules of ${id}@${version} are open only to ${readers}. Ask one of them.`);
  }

  /** `given` is as for a submission. */
  async check(caller: Caller, given: unknown): Promise<TableCheck> {
    requireRight(this.#options, caller, 'submit');
    const first = await this.#inspect(given);
    const faulty = first.problems.filter((one) => isError(one) && Object.hasOwn(STAND_INS, one.path[0] ?? ''));
    const standIns = Object.fromEntries(faulty.map(({ path: [key = ''] }) => [key, STAND_INS[key]]));
    if (isObject(given) && faulty.length > 0)
      return { problems: [...faulty, ...(await this.#inspect({ ...given, ...standIns })).problems] };

    const { manifest, remains, problems } = first;
    const { id, version } = manifest ?? remains ?? {};
    if (id && version && this.#options.resolver.find(caller, `${id}@${version}`)) {
      const message = `${id}@${version} is here already, and a version never changes.`;
      const fix = `The next is ${await this.#nextVersion(caller, id, version)}.`;
      problems.unshift({ severity: 'error', path: ['version'], message, fix });
    }
    const groups = manifest && this.#groupsToReach(caller, manifest);
    return { problems, ...(groups && { out_of_reach: { groups } }) };
  }

  async #inspect(given: unknown): Promise<Omit<Awaited<ReturnType<typeof inspectYaml>>, 'problems'> & TableCheck> {
    const checked = await inspectYaml(KINDS, manifestBytes(this.#options, given));
    const problems = checked.problems.map(
      ({ severity, line, message, fix }, at): TableProblem => ({
        severity,
        path: checked.paths[at] ?? [],
        line,
        message,
        fix,
      }),
    );
    return { ...checked, problems };
  }

  /** Undefined if the caller could call it as it is. Only the caller's own roles are told. */
  #groupsToReach(caller: Caller, manifest: Manifest): string[] | undefined {
    const { roles } = this.#options.settings();
    const rights = new CallRights(this.#options.settings);
    // Roles read nothing of a skill but its manifest.
    const reaches = (group: string | undefined): boolean =>
      rights.mayCall(caller, { id: manifest.id, skill: { manifest: { ...manifest, group } } as Skill });
    if (reaches(manifest.group)) return undefined;
    const allowed = caller.roles.flatMap((name) => (Object.hasOwn(roles, name) ? (roles[name]?.allow ?? []) : []));
    return [...new Set(allowed.flatMap((rule) => /^group:([^*]+)$/.exec(rule)?.[1] ?? []))].filter(reaches);
  }

  async #open(caller: Caller, skill: string, version: string, files: Files, from?: Submission): Promise<EditableTable> {
    const bytes = files.get(MANIFEST);
    const { manifest } = bytes ? await checkManifest(bytes) : {};
    if (!bytes || !manifest?.rules) throw notATable(skill);
    const owner = from?.owner ?? manifest.owner;
    return {
      skill,
      version,
      ...(await sourceOf(bytes, await this.#nextVersion(caller, skill, version))),
      other_files: [...files.keys()].filter((path) => path !== MANIFEST).sort(),
      ...(owner && { owner }),
      ...(from && { purpose: from.purpose }),
      ...(from && from.latency_goal_ms !== manifest.latency_goal_ms && { latency_goal_ms: from.latency_goal_ms }),
    };
  }

  /** `version` itself while it is free and the highest, as after a failed test. Hidden versions are not counted. */
  async #nextVersion(caller: Caller, id: string, version: string): Promise<string> {
    const { catalog, db, resolver } = this.#options;
    const rows = await db.read<SummaryRow>(TAKEN, [id]);
    const taken = [
      ...catalog.versionsOf(id).filter((entry) => resolver.find(caller, `${id}@${entry.version}`)),
      ...rows.filter((row) => this.#maySee(caller, row)),
    ];
    const [highest] = semver().rsort(taken.map((one) => one.version));
    return highest && semver().gte(highest, version) ? (semver().inc(highest, 'patch') as string) : version;
  }

  #maySee(caller: Caller, { submitter }: SummaryRow): boolean {
    return submitter === ownerOf(caller) || hasRight(this.#options, caller, 'review');
  }

  async #unpack(bytes: Buffer): Promise<Files> {
    return (await readPackage(bytes, this.#options.settings().limits)).files;
  }
}

function notATable(id: string): SkillError {
  return invalidInput(`"${id}" is not a rule table that loads. Change its files, and submit it as a package.`);
}
