import type { EmbedderSettings } from '../../config/settings/sections/search.js';
import { messageOf, SkillError } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import type { Database } from '../../store/database.js';
import { digestOf } from '../../store/digest.js';
import { CACHE_BATCH, recall, remember } from '../model-cache.js';
import { batchesOf, CatchUp, waitAtMost } from '../pacing.js';
import { type Embedder, similarity } from './embedder.js';
import { Endpoint } from './endpoint.js';
import { isMultilingual, needsMultilingual, PROBE_TEXTS } from './languages.js';
import { LocalModel } from './local-model.js';

/** How long to wait before trying a failed embedder again. */
const REST_MS = 30_000;
/** A batch of skills may take this many times as long as a query. */
const BATCH_PATIENCE = 12;
/** Some endpoints refuse more than 512 tokens. Bytes track tokens across scripts far better than characters do. */
const MAX_TEXT_BYTES = 1200;

export interface Passage {
  readonly id: string;
  readonly passage: string;
}

export interface VectorDeps {
  db: Database;
  log: Log;
  dir: string;
  stateDir: string;
}

/** The skills' vectors under one embedder, kept up to date in the background. */
export class VectorIndex {
  readonly #deps: VectorDeps;
  readonly #settings: EmbedderSettings;
  readonly #passages: ReadonlyMap<string, Passage>;
  readonly #embedder: Embedder;
  /** An edited skill keeps its old vector until the new one is there. */
  readonly #vectors = new Map<string, { passage: string; vector: Float32Array }>();
  readonly #updating = new CatchUp(() => this.#update());
  #waitUntil: number | undefined;
  #multilingual: Promise<boolean> | undefined;
  #dimensions: number | undefined;
  #failure: { message: string; at: number } | undefined;
  #closed = false;

  constructor(deps: VectorDeps, settings: EmbedderSettings, passages: ReadonlyMap<string, Passage>) {
    this.#deps = deps;
    this.#settings = settings;
    this.#passages = passages;
    this.#embedder = settings.base_url ? new Endpoint(settings.base_url, settings) : new LocalModel(settings, deps);
  }

  /** To be called when the passages have changed. */
  refresh(): void {
    this.#updating.outdate();
    if (!this.#resting()) void this.#catchUp();
  }

  /** Waits for every vector. Throws if the embedder is failing. */
  async settle(): Promise<void> {
    if (!this.#resting()) await this.#catchUp();
    if (this.#resting()) throw new SkillError('SKILL_UNAVAILABLE', `The embedder failed: ${this.#failure?.message}.`);
  }

  /**
   * How like the query each skill is: NaN for one that has no vector yet. Undefined when words must do alone.
   * Unless `patient`, it waits no longer than `timeout_ms` for skills to be embedded, and as long for the query.
   */
  async compare(query: string, skills: readonly { id: string }[], patient: boolean): Promise<Float64Array | undefined> {
    if (this.#resting()) return undefined;
    const updating = this.#catchUp();
    if (updating) await (patient ? updating : waitAtMost((this.#waitUntil ?? 0) - Date.now(), updating));
    if (this.#resting() || this.#vectors.size === 0) return undefined;
    const embedding = this.#embedQuery(query).catch((error: unknown) => this.#fail(error));
    const asked = await (patient ? embedding : waitAtMost(this.#settings.timeout_ms, embedding));
    if (!asked) return undefined;
    return Float64Array.from(skills, ({ id }) => {
      const known = this.#vectors.get(id);
      return known ? similarity(asked, known.vector) : Number.NaN;
    });
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#embedder.close();
  }

  #catchUp(): Promise<void> | undefined {
    const running = this.#updating.run();
    if (!running) return undefined;
    this.#waitUntil ??= Date.now() + this.#settings.timeout_ms;
    return running.catch((error: unknown) => this.#fail(error)).finally(() => (this.#waitUntil = undefined));
  }

  async #update(): Promise<void> {
    for (const id of this.#vectors.keys()) if (!this.#passages.has(id)) this.#vectors.delete(id);
    const due = [...this.#passages.values()].filter(({ id, passage }) => this.#vectors.get(id)?.passage !== passage);
    const { skill_prefix, model } = this.#settings;
    let announced = false;
    const announce = (): void => {
      if (!announced) this.#deps.log({ level: 'info', message: `Embedding skills with ${model}.` });
      announced = true;
    };
    for (const batch of batchesOf(due, CACHE_BATCH)) {
      const texts = batch.map(({ passage }) => skill_prefix + shortened(passage, 0));
      const vectors = await this.#vectorsOf(texts, announce);
      batch.forEach(({ id, passage }, at) => this.#vectors.set(id, { passage, vector: vectors[at] as Float32Array }));
    }
  }

  async #embedQuery(query: string): Promise<Float32Array | undefined> {
    if (needsMultilingual(query) && !(await (this.#multilingual ??= this.#probe()))) return undefined;
    const [vector] = await this.#embed(
      [this.#settings.query_prefix + shortened(query, MAX_TEXT_BYTES / 2)],
      this.#settings.timeout_ms,
    );
    return vector;
  }

  async #probe(): Promise<boolean> {
    try {
      if (isMultilingual(await this.#vectorsOf(PROBE_TEXTS))) return true;
    } catch (error) {
      this.#multilingual = undefined;
      throw error;
    }
    const message = `${this.#settings.model} is not multilingual, so queries in other scripts are searched by words alone.`;
    this.#deps.log({ level: 'info', message });
    return false;
  }

  /** From the cache where they are there. */
  async #vectorsOf(texts: readonly string[], onMiss?: () => void): Promise<Float32Array[]> {
    const { db } = this.#deps;
    const { base_url = '', model, dtype, pooling } = this.#settings;
    const keyed = texts.map((text) => ({ text, digest: digestOf(['vector', base_url, model, dtype, pooling, text]) }));
    const digests = keyed.map(({ digest }) => digest);
    const vectors = new Map<string, Float32Array>();
    for (const [digest, value] of await recall(db, digests)) {
      const vector = decode(value);
      if (vector.length === (this.#dimensions ??= vector.length)) vectors.set(digest, vector);
    }
    const missing = keyed.filter(({ digest }) => !vectors.has(digest));
    for (const batch of batchesOf(missing, this.#embedder.batchSize)) {
      onMiss?.();
      const batchTexts = batch.map(({ text }) => text);
      const made = await this.#embed(batchTexts, BATCH_PATIENCE * this.#settings.timeout_ms);
      const entries = batch.map(({ digest }, at): [string, string] => {
        vectors.set(digest, made[at] as Float32Array);
        return [digest, encode(made[at] as Float32Array)];
      });
      await remember(db, entries);
    }
    return digests.map((digest) => vectors.get(digest) as Float32Array);
  }

  async #embed(texts: string[], timeoutMs: number): Promise<Float32Array[]> {
    if (this.#closed) throw new Error('it is closed');
    const vectors = await this.#embedder.embed(texts, timeoutMs);
    const odd = vectors.find(({ length }) => length !== (this.#dimensions ??= length));
    if (!odd) return vectors;
    // The endpoint now serves another model under the same name, so the stored vectors are invalid.
    const before = this.#dimensions;
    this.#dimensions = odd.length;
    this.#vectors.clear();
    this.#multilingual = undefined;
    this.#updating.outdate();
    throw new Error(`its vectors had ${before} dimensions and now have ${odd.length}`);
  }

  #resting(): boolean {
    return this.#closed || (this.#failure !== undefined && Date.now() < this.#failure.at + REST_MS);
  }

  #fail(error: unknown): void {
    if (this.#resting()) return;
    this.#failure = { message: messageOf(error).replace(/\.$/, ''), at: Date.now() };
    const message = `Searching by words alone, because the embedder failed: ${this.#failure.message}.`;
    this.#deps.log({ level: 'warn', message });
  }
}

/** Keeps the start of a long text, and `endBytes` of its end. */
function shortened(text: string, endBytes: number): string {
  const bytes = Buffer.from(text);
  if (bytes.length <= MAX_TEXT_BYTES) return text;
  const kept = `${bytes.toString('utf8', 0, MAX_TEXT_BYTES - endBytes)} ${bytes.toString('utf8', bytes.length - endBytes)}`;
  return kept.replaceAll('\uFFFD', '');
}

function encode(vector: Float32Array): string {
  return Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength).toString('base64');
}

function decode(text: string): Float32Array {
  return new Float32Array(new Uint8Array(Buffer.from(text, 'base64')).buffer);
}
