import type { Audit } from '../auth/audit.js';
import { type Caller, localModel } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { Problem } from '../core/problem.js';
import type { Skill } from '../core/skill.js';
import type { AskScore, SearchScore } from './evaluate.js';
import type { Completer } from './likely-requests.js';
import type { HealthOf } from './ranking.js';
import type { IndexOptions, SkillIndex, IndexDeps } from './skill-index.js';

const DEFAULT_LIMIT = 10;
export const MAX_LIMIT = 100;
/** A longer query is searched by its two ends, where people say what they want of the text that they paste. */
const QUERY_CHARACTERS = 2000;

export interface SearchDeps extends IndexDeps {
  audit: Audit;
  healthOf: HealthOf;
}

export interface SearchOptions {
  limit?: number;
  /** Keeps skills with any of these. */
  tags?: readonly string[];
  group?: string;
  owner?: string;
  /** Keeps the skills with these ids. */
  among?: readonly string[];
}

export interface SearchHit {
  id: string;
  /** Orders the hits of one search, and means nothing beyond it. */
  score: number;
  description: string;
  version: string;
  tags: string[];
  side_effect: boolean;
}

export interface EvalOptions {
  file?: string;
  /** Gives the ids of the skills that a model would call. */
  ask?: (caller: Caller, query: string) => Promise<string[]>;
}

export interface Evaluation {
  queries: number;
  skills: number;
  mode: 'words' | 'hybrid';
  search: SearchScore;
  ask?: AskScore;
}

/** Finds skills for a request. Nothing is loaded or built before the first search. */
export class Search {
  readonly #deps: SearchDeps;
  readonly #llm: Completer;
  /** An evaluation has its own caller and index, so that `ask` cannot shortlist by the examples under test. */
  readonly #evaluating = new WeakMap<Caller, SkillIndex>();
  #index: Promise<SkillIndex> | undefined;
  #closed = false;

  constructor(deps: SearchDeps, llm: Completer) {
    this.#deps = deps;
    this.#llm = llm;
  }

  /** The best of the skills that the caller may call, best first. */
  async find(caller: Caller, text: string, options: SearchOptions = {}): Promise<SearchHit[]> {
    checkRequest(text, options);
    if (this.#closed) throw new SkillError('SKILL_UNAVAILABLE', 'The project is closed. Open it again to search.');
    const { resolver, longLived, healthOf } = this.#deps;
    await resolver.whenRead();
    const [group, owner] = [options.group, options.owner].map((name) => name?.trim().toLowerCase());
    const scope = { caller, tags: options.tags, group, owner, among: options.among };
    const index =
      this.#evaluating.get(caller) ??
      (await (this.#index ??= this.#openIndex({ examples: true, patient: !longLived, healthOf })));
    const ranked = await index.rank(bounded(text), scope, options.limit ?? DEFAULT_LIMIT);
    return ranked.map(({ skill, score }) => ({
      id: skill.id,
      score: Number(score.toPrecision(4)),
      description: skill.manifest.description,
      version: skill.version,
      tags: [...skill.manifest.tags],
      side_effect: resolver.hasEffects(skill),
    }));
  }

  /** Scores search, and `ask` if given, on a JSONL file or else on the skills' example requests. */
  async evaluate(caller: Caller, { file, ask }: EvalOptions = {}): Promise<Evaluation> {
    const { audit, resolver, settings } = this.#deps;
    audit.requireAdmin(caller, 'evaluate search');
    const { casesOfExamples, casesOfFile } = await import('./eval-cases.js');
    const { DEPTH, scoreAsk, scoreSearch } = await import('./evaluate.js');
    await resolver.whenRead();
    const model = localModel(caller.door);
    const skills = resolver.callable(model);
    const cases = file === undefined ? casesOfExamples(skills) : casesOfFile(file, skills);
    const index = await this.#openIndex({ examples: file !== undefined, patient: true });
    this.#evaluating.set(model, index);
    try {
      await index.settle();
      const search = await scoreSearch(cases, async (query) => {
        const hits = await this.find(model, query, { limit: DEPTH });
        // A fall back on words must not be scored as the hybrid.
        await index.settle();
        return hits.map(({ id }) => id);
      });
      const asked = ask && { ask: await scoreAsk(cases, (query) => ask(model, query)) };
      const mode = settings().search.embedder ? 'hybrid' : 'words';
      return { queries: cases.length, skills: skills.length, mode, search, ...asked };
    } finally {
      await index.close();
    }
  }

  /** For `check`: vague descriptions, and pairs that a model would confuse. */
  async problemsOf(skills: readonly Skill[]): Promise<Problem[]> {
    const { descriptionWarnings } = await import('./description-warnings.js');
    const serving = [...this.#deps.releases.all()].flatMap(({ current }) => current.skill ?? []);
    return descriptionWarnings(skills, serving);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await (await this.#index)?.close();
  }

  async #openIndex(options: IndexOptions): Promise<SkillIndex> {
    const { SkillIndex } = await import('./skill-index.js');
    return new SkillIndex(this.#deps, this.#llm, options);
  }
}

function checkRequest(
  text: unknown,
  { limit = DEFAULT_LIMIT, tags = [], group = '', owner = '' }: SearchOptions,
): void {
  const refuse = (message: string): never => {
    throw new SkillError('INVALID_INPUT', message);
  };
  if (typeof text !== 'string' || text.trim() === '') refuse('Give some text to search for, such as "convert money".');
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LIMIT) {
    refuse(`The limit must be a whole number from 1 to ${MAX_LIMIT}, not ${JSON.stringify(limit)}.`);
  }
  if (!Array.isArray(tags) || tags.length > MAX_LIMIT || tags.some((tag) => typeof tag !== 'string')) {
    refuse(`The tags must be a list of at most ${MAX_LIMIT} strings.`);
  }
  if (typeof group !== 'string') refuse('The group must be a string.');
  if (typeof owner !== 'string') refuse('The owner must be a string.');
}

function bounded(text: string): string {
  const query = text.trim();
  if (query.length <= QUERY_CHARACTERS) return query;
  return `${query.slice(0, QUERY_CHARACTERS / 2)} ${query.slice(-QUERY_CHARACTERS / 2)}`.replace(/\p{Cs}/gu, '');
}
