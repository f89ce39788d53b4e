import { hash } from 'node:crypto';
import { mayCall } from '../../access/permissions.js';
import type { Caller } from '../../skill/caller.js';
import { SkillError } from '../../skill/errors.js';
import type { SkillDetail, SkillListing } from '../../skill/listing.js';
import { nearest } from '../../skill/nearest.js';
import { formatProblem } from '../../skill/problem.js';
import type { Skill } from '../../skill/skill.js';
import { parseRef, type SkillRef, semver } from '../../skill/skill-ref.js';
import type { Catalog, CatalogEntry } from '../catalog.js';
import type { ProjectParts } from '../parts.js';
import type { Release, Releases } from './releases.js';

/** The skills as one caller sees them. What it may not call does not exist for it. */
export class Directory {
  readonly #catalog: Catalog;
  readonly #releases: Releases;

  constructor({ catalog, releases }: Pick<ProjectParts, 'catalog' | 'releases' | 'settings' | 'audit'>) {
    this.#catalog = catalog;
    this.#releases = releases;
  }

  /** Throws unless the caller may call some version of the skill. */
  authorise(caller: Caller, id: string): Release {
    const release = this.#releases.get(id);
    if (!release) throw this.#notFound(caller, id);
    if (mayCall(caller, release.current.skill) || this.#visibleVersions(caller, id).length > 0) return release;
    if (!caller.anonymous || !release.current.skill) throw this.#notFound(caller, id);
    throw new SkillError('UNAUTHENTICATED', `"${id}" refuses anonymous callers. Send a token.`);
  }

  /** The version that serves one call. During a rollout, a session always gets the same one. */
  resolve(caller: Caller, ref: SkillRef, sessionId: string | undefined): Skill {
    const entry = (ref.range === undefined && this.#canary(caller, ref.id, sessionId)) || this.entry(caller, ref);
    const { id, version, skill } = entry;
    const switched = this.#releases.switchOf(entry);
    if (switched?.state === 'disabled') {
      const message = `${id}@${version} is switched off${switched.note ? ` (${switched.note})` : ''}. An operator can run "skillyard enable ${id}".`;
      throw new SkillError('SKILL_UNAVAILABLE', message, { details: { cause: 'disabled' } });
    }
    if (skill) return skill;
    const problems = entry.problems.filter(({ severity }) => severity === 'error').map(formatProblem);
    throw new SkillError('SKILL_UNAVAILABLE', `"${ref.id}" does not load. ${problems.join('\n')}`, {
      details: { cause: 'broken', problems },
    });
  }

  /** The folder that a name means, whatever its state. */
  entry(caller: Caller, { id, range }: SkillRef): CatalogEntry {
    const { current } = this.authorise(caller, id);
    if (range === undefined && mayCall(caller, current.skill)) return current;
    const versions = this.#visibleVersions(caller, id);
    const matches = versions.filter(
      ({ version }) => range && (version === range || semver().satisfies(version, range)),
    );
    const entry = matches.findLast((match) => this.#serves(match)) ?? matches.at(-1);
    if (entry) return entry;
    const known = versions.map(({ version }) => version);
    throw new SkillError(
      'SKILL_NOT_FOUND',
      `No version of "${id}" matches "${range ?? 'the current one'}". It has: ${known.join(', ')}.`,
      { details: { versions: known } },
    );
  }

  find(caller: Caller, text: string): Skill | undefined {
    const ref = parseRef(text);
    if (!this.#releases.get(ref.id)) return undefined;
    try {
      return this.entry(caller, ref).skill;
    } catch (error) {
      if (error instanceof SkillError) return undefined;
      throw error;
    }
  }

  callable(caller: Caller, tags?: readonly string[]): Skill[] {
    const skills: Skill[] = [];
    for (const { current } of this.#releases.all()) {
      const { skill } = current;
      if (skill && this.#serves(current) && mayCall(caller, skill) && hasAnyTag(skill, tags)) skills.push(skill);
    }
    return skills;
  }

  /** Whether a call to it may change anything: by itself, by its fallback, or by the events that it emits. */
  hasEffects({ manifest }: Skill): boolean {
    const fallbacks = manifest.fallback_skill_id ? this.#catalog.versionsOf(manifest.fallback_skill_id) : [];
    return [manifest, ...fallbacks.flatMap(({ skill }) => skill?.manifest ?? [])].some(
      ({ side_effect, emits }) => side_effect || emits.length > 0,
    );
  }

  list(caller: Caller, tags?: readonly string[]): SkillListing[] {
    return this.#catalog
      .entries()
      .filter(({ skill }) => mayCall(caller, skill) && hasAnyTag(skill, tags))
      .map((entry) => this.#listing(entry));
  }

  show(caller: Caller, ref: string): SkillDetail {
    const entry = this.entry(caller, parseRef(ref));
    const listing = this.#listing(entry);
    if (!entry.skill) return listing;
    const { manifest, allowedHosts } = entry.skill;
    return {
      ...manifest,
      network_policy: { ...manifest.network_policy, allowed_hosts: [...allowedHosts] },
      ...listing,
    };
  }

  #canary(caller: Caller, id: string, sessionId: string | undefined): CatalogEntry | undefined {
    const rollout = this.#releases.get(id)?.rollout;
    if (!rollout || !this.#serves(rollout.candidate) || !mayCall(caller, rollout.candidate.skill)) return undefined;
    const { candidate, percent } = rollout;
    // The draw does not depend on the percentage, so raising it moves no session back.
    const draw = sessionId === undefined ? Math.random() : drawFor([caller.id, sessionId, id, candidate.version]);
    return draw * 100 < percent ? candidate : undefined;
  }

  #serves(entry: CatalogEntry): boolean {
    return !entry.broken && !this.#releases.isDisabled(entry);
  }

  #visibleVersions(caller: Caller, id: string): CatalogEntry[] {
    return this.#catalog.versionsOf(id).filter(({ skill }) => mayCall(caller, skill));
  }

  #listing(entry: CatalogEntry): SkillListing {
    const { id, version, description, folder, problems, skill } = entry;
    const release = this.#releases.get(id);
    const current = release?.current === entry;
    const switched = this.#releases.switchOf(entry);
    const note = switched?.note ?? (current ? release.note : undefined);
    return {
      id,
      version,
      status: entry.broken ? 'broken' : switched?.state === 'disabled' ? 'disabled' : switched ? 'deprecated' : 'ready',
      description,
      current,
      tags: skill?.manifest.tags ?? [],
      folder,
      ...(release?.rollout?.candidate === entry && { rollout_percent: release.rollout.percent }),
      ...(note && { note }),
      ...(problems.length > 0 && { problems }),
    };
  }

  #notFound(caller: Caller, id: string): SkillError {
    const ids = this.callable(caller).map((skill) => skill.id);
    const suggestions = nearest(id, ids, 3);
    const advice =
      suggestions.length > 0 ? `Did you mean ${suggestions.join(' or ')}?` : 'List the skills to see their ids.';
    return new SkillError('SKILL_NOT_FOUND', `There is no skill ${JSON.stringify(id)}. ${advice}`, {
      details: { suggestions },
    });
  }
}

function hasAnyTag(skill: Skill | undefined, tags: readonly string[] | undefined): boolean {
  if (!tags?.length) return true;
  return skill?.manifest.tags.some((own) => tags.some((tag) => tag.toLowerCase() === own.toLowerCase())) ?? false;
}

function drawFor(key: string[]): number {
  return Number.parseInt(hash('sha256', JSON.stringify(key)).slice(0, 8), 16) / 2 ** 32;
}
