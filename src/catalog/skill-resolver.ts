import { hash } from 'node:crypto';
import type { Audit } from '../auth/audit.js';
import { CallRights } from '../auth/call-rights.js';
import { isAdmin } from '../auth/permissions.js';
import type { Settings } from '../config/settings.js';
import { type Caller, operator, ownerOf } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { SkillDetail, SkillListing } from '../core/listing.js';
import type { Manifest } from '../core/manifest.js';
import { nearest } from '../core/nearest.js';
import { formatProblem, type Problem } from '../core/problem.js';
import type { Skill } from '../core/skill.js';
import { parseRef, type SkillRef, semver } from '../core/skill-ref.js';
import type { Catalog, CatalogEntry } from './catalog.js';
import type { Release, Releases } from './releases/releases.js';

/** The skills as one caller sees them. What it may not call does not exist for it. */
export class SkillResolver {
  readonly #catalog: Catalog;
  readonly #releases: Releases;
  readonly #rights: CallRights;
  readonly #audit: Audit;

  constructor({
    catalog,
    releases,
    settings,
    audit,
  }: { catalog: Catalog; releases: Releases; settings: () => Settings; audit: Audit }) {
    this.#catalog = catalog;
    this.#releases = releases;
    this.#rights = new CallRights(settings);
    this.#audit = audit;
  }

  /** Waits for the schemas in code: of the skill that `ref` names, or of all. Undefined if they are known. */
  whenRead(ref?: string): Promise<void> | undefined {
    return this.#catalog.whenRead(ref?.includes('@') ? parseRef(ref).id : ref);
  }

  /** Throws unless the caller may call some version of the skill. A refusal goes to the audit log. */
  authorise(caller: Caller, id: string): Release {
    const release = this.#releases.get(id);
    if (release && this.#sees(caller, id)) return release;
    if (release) this.#audit.note({ actor: caller, action: 'call.refused', subject: id });
    throw this.#refusal(caller, id);
  }

  /** The version that serves one call. During a rollout, a session always gets the same one. */
  resolve(caller: Caller, ref: SkillRef, sessionId: string | undefined): Skill {
    const entry = (ref.range === undefined && this.canary(caller, ref.id, sessionId)) || this.#choose(caller, ref);
    if (!entry) {
      const hidden = this.#choose(operator(caller.door), ref);
      if (hidden) this.#audit.note({ actor: caller, action: 'call.refused', subject: `${ref.id}@${hidden.version}` });
      throw this.#noVersion(caller, ref);
    }
    const { id, version, skill } = entry;
    const switched = this.#releases.switchOf(entry);
    if (switched?.state === 'disabled') {
      const message = `${id}@${version} is switched off${switched.note ? ` (${switched.note})` : ''}. An operator can run "skillyard enable ${id}".`;
      throw new SkillError('SKILL_UNAVAILABLE', message, { details: { cause: 'disabled' } });
    }
    if (skill) return skill;
    if (entry.pending) {
      const message = `The schemas in the code of "${ref.id}" are still being read. Try again shortly.`;
      throw new SkillError('SKILL_UNAVAILABLE', message, { details: { cause: 'broken', problems: [] } });
    }
    const problems = problemsFor(caller, entry)
      .filter(({ severity }) => severity === 'error')
      .map(formatProblem);
    throw new SkillError('SKILL_UNAVAILABLE', `"${ref.id}" does not load. ${problems.join('\n')}`, {
      details: { cause: 'broken', problems },
    });
  }

  /** The version that is being rolled out, if a call to the bare id falls to it. */
  canary(caller: Caller, id: string, sessionId: string | undefined): CatalogEntry | undefined {
    const rollout = this.#releases.get(id)?.rollout;
    if (!rollout || !this.#serves(rollout.candidate) || !this.#rights.mayCall(caller, rollout.candidate))
      return undefined;
    const { candidate, percent } = rollout;
    // The draw does not depend on the percentage, so raising it moves no session back.
    const draw =
      sessionId === undefined
        ? Math.random()
        : drawFor([ownerOf({ ...caller, session: undefined }), sessionId, id, candidate.version]);
    return draw * 100 < percent ? candidate : undefined;
  }

  /** The folder that a name means, whatever its state. */
  entry(caller: Caller, ref: SkillRef): CatalogEntry {
    const entry = this.#choose(caller, ref);
    if (!entry) throw this.#noVersion(caller, ref);
    return entry;
  }

  find(caller: Caller, text: string): Skill | undefined {
    return this.#choose(caller, parseRef(text))?.skill;
  }

  callable(caller: Caller, tags?: readonly string[]): Skill[] {
    const skills: Skill[] = [];
    for (const { current } of this.#releases.all()) {
      const { skill } = current;
      if (skill && this.#serves(current) && this.#rights.mayCall(caller, current) && hasAnyTag(skill, tags))
        skills.push(skill);
    }
    return skills;
  }

  mayCallAny(caller: Caller): boolean {
    return isAdmin(caller) || this.#catalog.entries().some((entry) => this.#rights.mayCall(caller, entry));
  }

  /** Whether a call to it may change anything: by itself, by the version being rolled out, by a fallback, or by events. */
  hasEffects(skill: Skill): boolean {
    const release = this.#releases.get(skill.id);
    const candidate = release?.current.skill === skill ? release.rollout?.candidate.skill : undefined;
    return [skill, ...(candidate ? [candidate] : [])].some(({ manifest }) => {
      const fallbacks = manifest.fallback_skill_id ? this.#catalog.versionsOf(manifest.fallback_skill_id) : [];
      return [manifest, ...fallbacks.flatMap((entry) => entry.skill?.manifest ?? [])].some(
        ({ side_effect, emits }) => side_effect || emits.length > 0,
      );
    });
  }

  list(caller: Caller, tags?: readonly string[]): SkillListing[] {
    return this.#catalog
      .entries()
      .filter((entry) => this.#rights.mayCall(caller, entry) && hasAnyTag(entry.skill, tags))
      .map((entry) => this.#listing(caller, entry));
  }

  show(caller: Caller, ref: string): SkillDetail {
    const entry = this.entry(caller, parseRef(ref));
    const listing = this.#listing(caller, entry);
    if (!entry.skill) return listing;
    const { manifest, traits, allowedHosts, folders } = entry.skill;
    const paths =
      folders && isAdmin(caller) && Object.entries(folders).map(([name, { path }]) => [name, path] as const);
    return {
      ...this.#withoutHiddenNames(caller, manifest),
      ...(traits.sandboxed && { isolation: manifest.isolation ?? 'caller' }),
      network_policy: { ...manifest.network_policy, allowed_hosts: [...allowedHosts] },
      ...(paths && { folder_paths: Object.fromEntries(paths) }),
      ...listing,
    };
  }

  #choose(caller: Caller, { id, range }: SkillRef): CatalogEntry | undefined {
    const current = this.#releases.get(id)?.current;
    if (!current) return undefined;
    if (range === undefined) return this.#rights.mayCall(caller, current) ? current : undefined;
    const matches = this.#visibleVersions(caller, id).filter(
      ({ version }) => range && (version === range || semver().satisfies(version, range)),
    );
    // What is newer than the current version is not promoted yet, or was rolled back.
    if (matches.includes(current)) matches.length = matches.indexOf(current) + 1;
    return matches.findLast((match) => this.#serves(match)) ?? matches.at(-1);
  }

  #sees(caller: Caller, id: string): boolean {
    const current = this.#releases.get(id)?.current;
    if (!current) return false;
    return this.#rights.mayCall(caller, current) || this.#visibleVersions(caller, id).length > 0;
  }

  #withoutHiddenNames(caller: Caller, manifest: Manifest): Manifest {
    const hidden = (ref: string): boolean => {
      const { id } = parseRef(ref);
      return this.#releases.get(id) !== undefined && !this.#sees(caller, id);
    };
    const shown = { ...manifest, dependencies: manifest.dependencies.filter((ref) => !hidden(ref)) };
    if (shown.dependencies.length < manifest.dependencies.length) delete shown.workflow;
    // A table's thresholds, a request's headers and a server's environment are as private as code.
    if (!seesInside(caller)) for (const key of ['rules', 'http', 'mcp'] as const) delete shown[key];
    if (shown.fallback_skill_id && hidden(shown.fallback_skill_id)) delete shown.fallback_skill_id;
    return shown;
  }

  #serves(entry: CatalogEntry): boolean {
    return !entry.broken && !this.#releases.isDisabled(entry);
  }

  #visibleVersions(caller: Caller, id: string): CatalogEntry[] {
    return this.#catalog.versionsOf(id).filter((entry) => this.#rights.mayCall(caller, entry));
  }

  #listing(caller: Caller, entry: CatalogEntry): SkillListing {
    const { id, version, description, folder, skill } = entry;
    const problems = problemsFor(caller, entry);
    const release = this.#releases.get(id);
    const current = release?.current === entry;
    const switched = this.#releases.switchOf(entry);
    const note = switched?.note ?? (current ? release.note : undefined);
    return {
      id,
      version,
      status: statusOf(entry, switched?.state),
      description,
      current,
      tags: skill?.manifest.tags ?? [],
      folder,
      ...(release?.rollout?.candidate === entry && { rollout_percent: release.rollout.percent }),
      ...(note && { note }),
      ...(problems.length > 0 && { problems }),
    };
  }

  #noVersion(caller: Caller, { id, range }: SkillRef): SkillError {
    if (!this.#sees(caller, id)) return this.#refusal(caller, id);
    const versions = this.#visibleVersions(caller, id).map(({ version }) => version);
    const message = `No version of "${id}" matches "${range ?? 'the current one'}". It has: ${versions.join(', ')}.`;
    return new SkillError('SKILL_NOT_FOUND', message, { details: { versions } });
  }

  /** The same for a skill that roles hide as for one that does not exist. */
  #refusal(caller: Caller, id: string): SkillError {
    const current = this.#releases.get(id)?.current;
    if (caller.anonymous && current?.skill && this.#rights.rolesAllow(caller, current)) {
      return new SkillError('UNAUTHENTICATED', `"${id}" refuses anonymous callers. Send a token.`);
    }
    const ids = this.callable(caller).map((skill) => skill.id);
    const suggestions = nearest(id, ids, 3);
    const advice =
      suggestions.length > 0 ? `Did you mean ${suggestions.join(' or ')}?` : 'List the skills to see their ids.';
    return new SkillError('SKILL_NOT_FOUND', `There is no skill ${JSON.stringify(id)}. ${advice}`, {
      details: { suggestions },
    });
  }
}

/** Only a caller who sees every skill learns how one is made, or what is wrong with it. */
function seesInside(caller: Caller): boolean {
  return isAdmin(caller) || (caller.unrestricted === true && !caller.anonymous);
}

function statusOf({ pending, broken }: CatalogEntry, switched: string | undefined): SkillListing['status'] {
  if (broken && !pending) return 'broken';
  if (switched === 'disabled') return 'disabled';
  if (pending) return 'loading';
  return switched ? 'deprecated' : 'ready';
}

function problemsFor(caller: Caller, { problems, broken, folder, pending }: CatalogEntry): Problem[] {
  if (pending) return [];
  if (seesInside(caller)) return problems;
  const message = 'It has an error, which an admin can see with "skillyard check".';
  return broken ? [{ severity: 'error', file: folder, message }] : [];
}

function hasAnyTag(skill: Skill | undefined, tags: readonly string[] | undefined): boolean {
  if (!tags?.length) return true;
  return skill?.manifest.tags.some((own) => tags.some((tag) => tag.toLowerCase() === own.toLowerCase())) ?? false;
}

function drawFor(key: string[]): number {
  return Number.parseInt(hash('sha256', JSON.stringify(key)).slice(0, 8), 16) / 2 ** 32;
}
