import { isDeepStrictEqual } from 'node:util';
import { messageOf, SkillError } from '../../skill/errors.js';
import type { SearchSettings } from '../../skill/settings/search.js';
import type { Skill } from '../../skill/skill.js';
import type { ProjectParts } from '../parts.js';
import { type Completer, LikelyRequests } from './likely-requests.js';
import { type Passage, VectorIndex } from './meaning/vector-index.js';
import { CatchUp, inSlices } from './pacing.js';
import { bestPlaces, fuse } from './ranking.js';
import { passageOf, weighTerms } from './skill-text.js';
import { termsOf } from './terms.js';
import { WordIndex } from './word-index.js';

/** How long a failed language model is left alone. */
const REST_MS = 60_000;

export interface IndexOptions {
  /** Whether the skills' examples are indexed. */
  examples: boolean;
  /** Whether a search waits for the embedder, however many skills it has to go through. */
  patient: boolean;
}

interface Entry extends Passage {
  skill: Skill;
  slot: number;
  requests: readonly string[] | undefined;
}

/** The current version of every skill, by words and by meaning. It follows the catalog and the settings. */
export class SkillIndex {
  readonly #parts: ProjectParts;
  readonly #options: IndexOptions;
  readonly #likely: LikelyRequests;
  readonly #entries = new Map<string, Entry>();
  readonly #words = new WordIndex();
  readonly #indexing = new CatchUp(() => this.#index());
  readonly #enriching = new CatchUp(() => this.#enrich());
  readonly #unsubscribe: () => void;
  readonly #refused = new WeakSet<Skill>();
  #settings: SearchSettings['search'] = { enrich: false };
  #vectors: VectorIndex | undefined;
  #restUntil = 0;
  #closed = false;

  constructor(parts: ProjectParts, llm: Completer, options: IndexOptions) {
    this.#parts = parts;
    this.#options = options;
    this.#likely = new LikelyRequests(parts, llm);
    this.#unsubscribe = parts.releases.onChange(() => {
      this.#indexing.outdate();
      // The next search tries again, and reports a failure.
      this.#update().catch(() => {});
    });
  }

  /** `candidates` is asked once the index is up to date, so that its answer is too. */
  async rank(query: string, candidates: () => Skill[], limit: number): Promise<{ skill: Skill; score: number }[]> {
    await this.#update();
    const skills: Skill[] = [];
    const slots: number[] = [];
    for (const skill of candidates()) {
      const entry = this.#entries.get(skill.id);
      if (!entry) continue;
      skills.push(skill);
      slots.push(entry.slot);
    }
    if (skills.length === 0) return [];
    const words = this.#words.score(termsOf(query), slots);
    const meanings = await this.#vectors?.compare(
      query,
      skills.map(({ id }) => id),
      this.#options.patient,
    );
    const scores = meanings ? fuse(words, meanings) : words;
    const named = this.#entries.get(query.toLowerCase());
    const namedPlace = named ? slots.indexOf(named.slot) : -1;
    if (namedPlace !== -1) scores[namedPlace] = 1 + scores.reduce((best, score) => Math.max(best, score), 0);
    return bestPlaces(scores, limit).map((at) => ({ skill: skills[at] as Skill, score: scores[at] as number }));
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

  async #update(): Promise<void> {
    this.#followSettings();
    await this.#indexing.run();
    // A command that ends at once would only pay for answers that it then drops.
    if (!this.#settings.enrich || !this.#parts.longLived || Date.now() < this.#restUntil) return;
    this.#enriching.run()?.catch((error: unknown) => {
      if (this.#closed || Date.now() < this.#restUntil) return;
      this.#restUntil = Date.now() + REST_MS;
      this.#parts.log({ level: 'warn', message: messageOf(error) });
    });
  }

  #followSettings(): void {
    const [before, now] = [this.#settings, this.#parts.settings().search];
    if (before === now || this.#closed) return;
    this.#settings = now;
    this.#indexing.outdate();
    if (isDeepStrictEqual(before.embedder, now.embedder)) return;
    void this.#vectors?.close();
    this.#vectors = now.embedder && new VectorIndex(this.#parts, now.embedder, this.#entries);
  }

  async #index(): Promise<void> {
    const skills = [...this.#parts.releases.all()].flatMap(({ current }) => current.skill ?? []);
    // Search goes on without the store; writing requests meets the same failure, and reports it.
    if (this.#settings.enrich) await this.#likely.recall(skills).catch(() => {});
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
      const wanted = (): boolean => !this.#closed && this.#settings.enrich && this.#entries.get(id)?.skill === skill;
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
    const requests = this.#settings.enrich ? this.#likely.of(skill) : undefined;
    const before = this.#entries.get(id);
    if (this.#closed || (before?.skill === skill && before.requests === requests)) return;
    if (before) this.#words.remove(before.slot);
    const manifest = this.#options.examples ? skill.manifest : { ...skill.manifest, examples: [] };
    const slot = this.#words.add(weighTerms(manifest, requests ?? []));
    this.#entries.set(id, { id, skill, slot, requests, passage: passageOf(manifest, requests ?? []) });
  }
}
