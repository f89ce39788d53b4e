import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import type { Releases } from '../catalog/releases/releases.js';
import type { SkillResolver } from '../catalog/skill-resolver.js';
import { DEFAULT_SETTINGS, type Settings } from '../config/settings.js';
import type { Caller } from '../core/caller.js';
import { messageOf, SkillError } from '../core/errors.js';
import type { Skill } from '../core/skill.js';
import { digestOf } from '../store/digest.js';
import { type Completer, LikelyRequests } from './likely-requests.js';
import { type Passage, type VectorDeps, VectorIndex } from './meaning/vector-index.js';
import { CatchUp, inSlices } from './pacing.js';
import { byPhrase } from './phrase.js';
import { bestPlaces, breakTies, fuse, type HealthOf } from './ranking.js';
import { passageOf, weighTerms } from './skill-text.js';
import { termsOf } from './terms.js';
import { WordIndex } from './word-index.js';

/** How long to wait before trying a failed language model again. */
const REST_MS = 60_000;
const REMEMBERED_SCOPES = 64;

export interface IndexOptions {
  /** Whether the skills' examples are indexed. */
  examples: boolean;
  /** Whether a search waits for the embedder, however many skills it has to go through. */
  patient: boolean;
  /** Breaks ties. An evaluation has none, so that it does not vary with traffic. */
  healthOf?: HealthOf;
}

export interface Scope {
  caller: Caller;
  tags: readonly string[] | undefined;
  /** In lower case. */
  group: string | undefined;
  /** In lower case. */
  owner: string | undefined;
  among: readonly string[] | undefined;
}

interface Candidates {
  skills: Skill[];
  slots: number[];
}

interface Entry extends Passage {
  skill: Skill;
  slot: number;
  requests: readonly string[] | undefined;
}

export interface IndexDeps extends VectorDeps {
  longLived: boolean;
  settings: () => Settings;
  releases: Releases;
  resolver: SkillResolver;
}

/** The current version of every skill, by words and by meaning. It follows the catalog and the settings. */
export class SkillIndex {
  readonly #deps: IndexDeps;
  readonly #options: IndexOptions;
  readonly #likely: LikelyRequests;
  readonly #entries = new Map<string, Entry>();
  readonly #words = new WordIndex();
  readonly #indexing = new CatchUp(() => this.#index());
  readonly #enriching = new CatchUp(() => this.#enrich());
  readonly #unsubscribe: () => void;
  readonly #refused = new WeakSet<Skill>();
  /** Listing a scope costs far more than scoring it. Any change to skills or settings, and so to rights, empties this. */
  readonly #scopes = new LRUCache<string, Candidates>({ max: REMEMBERED_SCOPES });
  #settings: Settings = DEFAULT_SETTINGS;
  #vectors: VectorIndex | undefined;
  #restUntil = 0;
  #closed = false;

  constructor(deps: IndexDeps, llm: Completer, options: IndexOptions) {
    this.#deps = deps;
    this.#options = options;
    this.#likely = new LikelyRequests(deps.db, llm);
    this.#unsubscribe = deps.releases.onChange(() => {
      this.#scopes.clear();
      this.#indexing.outdate();
      // The next search tries again, and reports a failure.
      this.#update().catch(() => {});
    });
  }

  async rank(query: string, scope: Scope, limit: number): Promise<{ skill: Skill; score: number }[]> {
    await this.#update();
    const { skills, slots } = this.#candidatesIn(scope);
    if (skills.length === 0) return [];
    const terms = termsOf(query);
    const words = terms.length > 0 ? this.#words.score(terms, slots) : byPhrase(query, skills);
    const meanings = await this.#vectors?.compare(query, skills, this.#options.patient);
    const scores = meanings ? fuse(words, meanings) : words;
    const named = this.#entries.get(query.toLowerCase());
    const namedPlace = named ? slots.indexOf(named.slot) : -1;
    if (namedPlace !== -1) scores[namedPlace] = 1 + scores.reduce((best, score) => Math.max(best, score), 0);
    const { healthOf } = this.#options;
    let best = bestPlaces(scores, limit);
    if (healthOf) best = await breakTies(scores, best, (at) => healthOf((skills[at] as Skill).id));
    return best.map((at) => ({ skill: skills[at] as Skill, score: scores[at] as number }));
  }

  /** Waits for all that is otherwise done in the background. Throws if a model is failing. */
  async settle(): Promise<void> {
    await this.#update();
    await this.#enriching.run()?.catch((error: unknown) => {
      throw new SkillError('SKILL_UNAVAILABLE', messageOf(error));
    });
    await this.#vectors?.settle();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#unsubscribe();
    await this.#vectors?.close();
  }

  #candidatesIn(scope: Scope): Candidates {
    // Settings may have changed while the index was being built.
    this.#followSettings();
    const key = digestOf([JSON.stringify(scope)]);
    const known = this.#scopes.get(key);
    if (known) return known;
    const found: Candidates = { skills: [], slots: [] };
    const among = scope.among && new Set(scope.among);
    for (const skill of this.#deps.resolver.callable(scope.caller, scope.tags)) {
      const entry = this.#entries.get(skill.id);
      if (!entry || (among && !among.has(skill.id))) continue;
      if (scope.group && skill.manifest.group?.toLowerCase() !== scope.group) continue;
      if (scope.owner && skill.manifest.owner?.toLowerCase() !== scope.owner) continue;
      found.skills.push(skill);
      found.slots.push(entry.slot);
    }
    this.#scopes.set(key, found);
    return found;
  }

  async #update(): Promise<void> {
    this.#followSettings();
    await this.#indexing.run();
    // A short-lived command would pay for the model's answers and exit before using them.
    if (!this.#settings.search.enrich || !this.#deps.longLived || Date.now() < this.#restUntil) return;
    this.#enriching.run()?.catch((error: unknown) => {
      if (this.#closed || Date.now() < this.#restUntil) return;
      this.#restUntil = Date.now() + REST_MS;
      this.#deps.log({ level: 'warn', message: messageOf(error) });
    });
  }

  #followSettings(): void {
    const [before, now] = [this.#settings, this.#deps.settings()];
    if (before === now || this.#closed) return;
    this.#settings = now;
    this.#scopes.clear();
    this.#indexing.outdate();
    const { embedder } = now.search;
    if (isDeepStrictEqual(before.search.embedder, embedder)) return;
    void this.#vectors?.close();
    this.#vectors = embedder && new VectorIndex(this.#deps, embedder, this.#entries);
  }

  async #index(): Promise<void> {
    const skills = [...this.#deps.releases.all()].flatMap(({ current }) => current.skill ?? []);
    // Search goes on without the store; writing requests meets the same failure, and reports it.
    if (this.#settings.search.enrich) await this.#likely.recall(skills).catch(() => {});
    const ids = new Set(skills.map(({ id }) => id));
    await inSlices(this.#entries.values(), ({ id, slot }) => {
      if (ids.has(id)) return;
      this.#words.remove(slot);
      this.#entries.delete(id);
    });
    await inSlices(skills, (skill) => this.#put(skill));
    this.#vectors?.refresh();
    this.#enriching.outdate();
  }

  async #enrich(): Promise<void> {
    const due = [...this.#entries.values()].filter(({ requests }) => !requests);
    // A skill that the model will not write for must not hold up the rest.
    due.sort((a, b) => Number(this.#refused.has(a.skill)) - Number(this.#refused.has(b.skill)));
    for (const { id, skill } of due) {
      const wanted = (): boolean =>
        !this.#closed && this.#settings.search.enrich && this.#entries.get(id)?.skill === skill;
      if (!wanted()) continue;
      await this.#likely.write(skill).catch((error: unknown) => {
        this.#refused.add(skill);
        throw error;
      });
      if (!wanted()) continue;
      this.#put(skill);
      this.#vectors?.refresh();
    }
  }

  #put(skill: Skill): void {
    const { id } = skill;
    const requests = this.#settings.search.enrich ? this.#likely.of(skill) : undefined;
    const before = this.#entries.get(id);
    if (this.#closed || (before?.skill === skill && before.requests === requests)) return;
    this.#scopes.clear();
    if (before) this.#words.remove(before.slot);
    const manifest = this.#options.examples ? skill.manifest : { ...skill.manifest, examples: [] };
    const slot = this.#words.add(weighTerms(manifest, requests ?? []));
    this.#entries.set(id, { id, skill, slot, requests, passage: passageOf(manifest, requests ?? []) });
  }
}
