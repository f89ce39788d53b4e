import { messageOf } from '../core/errors.js';
import type { Skill } from '../core/skill.js';
import type { Database } from '../store/database.js';
import { digestOf } from '../store/digest.js';
import { CACHE_BATCH, recall, remember } from './model-cache.js';
import { batchesOf } from './pacing.js';
import { passageOf } from './skill-text.js';

export interface Completer {
  complete(prompt: string): Promise<string>;
}

const COUNT = 8;
const LONGEST_REQUEST = 200;

/** Requests that the language model thinks users would make of each skill. It is asked once for each text. */
export class LikelyRequests {
  readonly #db: Database;
  readonly #llm: Completer;
  readonly #known = new WeakMap<Skill, readonly string[]>();

  constructor(db: Database, llm: Completer) {
    this.#db = db;
    this.#llm = llm;
  }

  of(skill: Skill): readonly string[] | undefined {
    return this.#known.get(skill);
  }

  /** Reads what was written earlier, by this process or another. */
  async recall(skills: readonly Skill[]): Promise<void> {
    const unknown = skills.filter((skill) => !this.#known.has(skill));
    for (const batch of batchesOf(unknown, CACHE_BATCH)) {
      const digests = batch.map((skill) => digestOf([promptFor(skill)]));
      const found = await recall(this.#db, digests);
      batch.forEach((skill, at) => {
        const value = found.get(digests[at] as string);
        if (value !== undefined) this.#known.set(skill, JSON.parse(value) as string[]);
      });
    }
  }

  /** Asks the model, unless the answer is known by now. */
  async write(skill: Skill): Promise<void> {
    await this.recall([skill]);
    if (this.#known.has(skill)) return;
    const prompt = promptFor(skill);
    const reply = await this.#llm.complete(prompt).catch((cause: unknown) => {
      throw new Error(`Cannot write likely requests for "${skill.id}": ${messageOf(cause)}`, { cause });
    });
    const requests = requestsIn(reply);
    await remember(this.#db, [[digestOf([prompt]), JSON.stringify(requests)]]);
    this.#known.set(skill, requests);
  }
}

/** Without the examples, which `eval` must be able to keep out of the index. */
function promptFor({ manifest }: Skill): string {
  return [
    `Write ${COUNT} short, varied requests that a person might make when the tool below is what they need.`,
    "Use everyday words, not the tool's own, in the language of its description.",
    'Answer with one request on each line and nothing else.',
    '',
    `<tool>\n${passageOf({ ...manifest, examples: [] }, [])}\n</tool>`,
  ].join('\n');
}

function requestsIn(reply: string): string[] {
  const lines = (reply.split('</think>').at(-1) as string).split('\n');
  return lines
    .map((line) => line.replace(/^\s*(?:[-*•]|\d+[.)、])/, '').trim())
    .filter((line) => /\p{L}/u.test(line) && !/^```|[:：]$/.test(line))
    .slice(0, COUNT)
    .map((line) => line.slice(0, LONGEST_REQUEST));
}
