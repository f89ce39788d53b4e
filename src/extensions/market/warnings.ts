import { notCarriedBy } from '../../authoring/packages/libraries.js';
import { CARRIED } from '../../build/carried-packages.js';
import type { Files } from '../../build/source.js';
import type { MarketOptions } from './options.js';
import { type Caller, describeOwner } from '../../core/caller.js';
import type { Skill } from '../../core/skill.js';
import { parseRef, semver } from '../../core/skill-ref.js';
import { findBreakingChanges } from '../../schema/breaking-changes.js';
import { textOf } from './file-views.js';
import { folderOf, type Row, type SummaryRow } from './rows.js';

interface Subject {
  caller: Caller;
  row: Row;
  next: Skill;
  files: Files;
  /** The skill's earlier releases. */
  history: SummaryRow[];
}

const MAX_NAMED = 10;
/** Control characters but white space, and the marks that reorder a line or end one unseen. */
const DECEPTIVE = /[^\P{Cc}\t\n\r\f]|\r(?!\n)|[\u2028-\u202e\u2066-\u2069]/u;

/** All that comes with the submission's id, and what its files do not show at a glance. */
export async function warningsAbout(options: MarketOptions, subject: Subject): Promise<string[]> {
  const sql = "SELECT name FROM secrets WHERE skill = ? OR owner <> '' GROUP BY name";
  const stored = (await options.db.read<{ name: string }>(sql, [subject.row.skill])).map(({ name }) => name);
  const inherited = subject.next.manifest.required_secrets.filter((name) => stored.includes(name));
  return [
    ...ofCurrent(options, subject),
    ...ofId(options, subject),
    ...(inherited.length > 0
      ? [`Once granted, it gets the values of ${named(inherited)} that are stored for this id or by users.`]
      : []),
    ...ofPackage(subject),
  ];
}

function* ofCurrent({ releases }: MarketOptions, { row, next, history }: Subject): Generator<string> {
  const { current, rollout } = releases.get(row.skill) ?? {};
  const origin = history.find((one) => folderOf(one) === current?.folder) ?? (current ? undefined : history.at(-1));
  const taking = `It takes over the id "${row.skill}"`;
  if (current && next.manifest.filesystem.data) yield `It gets the data that "${row.skill}" has kept so far.`;
  if (current && !origin) yield `${taking} from ${current.folder}, which did not come from the marketplace.`;
  if (origin && origin.submitter !== row.submitter)
    yield `${taking}, whose ${origin.version} was submitted by ${describeOwner(origin.submitter)}.`;
  if (origin?.signer && origin.signer !== row.signer)
    yield `${origin.version} was signed by ${origin.signer}, and this one by ${row.signer ?? 'nobody'}.`;
  const owner = origin?.skill_owner ?? current?.skill?.manifest.owner;
  if (owner && owner !== row.skill_owner) yield `The owner changes from ${owner} to ${row.skill_owner}.`;
  if (current && semver().lt(row.version, current.version)) yield `It is older than the current ${current.version}.`;
  else if (current && semver().major(row.version) !== semver().major(current.version))
    yield `It is another major version than the current ${current.version}, so it may break callers.`;
  const breaks = current?.skill ? findBreakingChanges(current.skill.manifest, next.manifest) : [];
  for (const change of breaks.slice(0, MAX_NAMED)) yield `A breaking change: ${change}`;
  if (rollout) yield `It ends the rollout of ${rollout.candidate.version}.`;
}

function* ofId({ settings, catalog, resolver }: MarketOptions, { caller, row, next }: Subject): Generator<string> {
  const { skills, roles } = settings();
  const { config, allowed_hosts: hosts, trigger_role: role } = skills[row.skill] ?? {};
  if (config) yield `It gets the operator's config for this id: ${named(Object.keys(config))}.`;
  if (hosts) yield `The operator's hosts for this id replace its own: ${hosts.join(', ') || 'none'}.`;
  if (next.folders) yield `It gets the operator's folders for this id: ${named(Object.keys(next.folders))}.`;
  if (role) yield `Its triggers run with the role ${role}.`;
  const approvers = Object.keys(roles).filter((name) => roles[name]?.approve.includes(row.skill));
  if (approvers.length > 0) yield `These roles approve calls to this id: ${named(approvers)}.`;
  const callers = catalog.entries().filter(({ id, skill }) => {
    const { dependencies = [], fallback_skill_id: fallback } = skill?.manifest ?? {};
    return id !== row.skill && (fallback === row.skill || dependencies.some((ref) => parseRef(ref).id === row.skill));
  });
  const names = new Set(callers.map(({ id }) => (resolver.find(caller, id) ? id : 'skills that you may not call')));
  if (names.size > 0) yield `It gets the calls that these make to this id: ${named([...names])}.`;
}

function* ofPackage({ row, next: { manifest, traits }, files }: Subject): Generator<string> {
  if (!traits.manualOnly && manifest.owner !== row.skill_owner)
    yield `Alerts name the manifest's owner, who is ${manifest.owner ?? 'not stated'}.`;
  if (Math.ceil(manifest.latency_goal_ms) !== Number(row.latency_goal_ms))
    yield `Health is judged by the manifest's latency goal, which is ${manifest.latency_goal_ms} ms.`;
  const fetched = notCarriedBy(files, [{ prefix: '', manifest }]);
  if (fetched.length > 0)
    yield `These come from a registry, so the approval does not fix their code: ${named(fetched)}.`;
  const found = { opaque: [] as string[], deceptive: [] as string[], carried: [] as string[] };
  for (const [path, bytes] of files) {
    const text = textOf(path, bytes);
    if (text === undefined) found[path.startsWith(`${CARRIED}/`) ? 'carried' : 'opaque'].push(path);
    else if (DECEPTIVE.test(text)) found.deceptive.push(path);
  }
  if (found.opaque.length > 0) yield `These files are not text, so they cannot be shown: ${named(found.opaque)}.`;
  if (found.deceptive.length > 0)
    yield `These files hold characters that hide or reorder text: ${named(found.deceptive)}.`;
  if (found.carried.length > 0)
    yield `The code in ${CARRIED}/ is the submitter's copy, and was not compared with a registry.`;
}

function named(names: string[]): string {
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '';
  return names.slice(0, MAX_NAMED).join(', ') + more;
}
