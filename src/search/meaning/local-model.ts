import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import type { EmbedderSettings } from '../../config/settings/sections/search.js';
import { packageFile } from '../../core/package-file.js';
import { endWithHost } from '../../sandbox/confine/reaper.js';
import { waitAtMost } from '../pacing.js';
import type { Embedder } from './embedder.js';

export interface ModelPlan extends Pick<EmbedderSettings, 'model' | 'dtype' | 'pooling'> {
  dir: string;
  cacheDir: string;
}

export type ModelReply = { vectors: Float32Array[] } | { error: string };

/** The first use may have to download the model. */
const LOAD_MS = 600_000;

/** A model in a process of its own, so that neither its work nor a crash of its native code touches any call. */
export class LocalModel implements Embedder {
  /** Small, because a query waits behind the batch in hand. */
  readonly batchSize = 4;
  readonly #plan: ModelPlan;
  /** The process answers in order. */
  readonly #waiting: ((reply: ModelReply) => void)[] = [];
  #child: ChildProcess | undefined;
  #loaded = false;

  constructor({ model, dtype, pooling }: EmbedderSettings, { dir, stateDir }: { dir: string; stateDir: string }) {
    const place = model.startsWith('.') ? resolve(dir, model) : model;
    this.#plan = { model: place, dtype, pooling, dir, cacheDir: join(stateDir, 'models') };
  }

  async embed(texts: string[], timeoutMs: number): Promise<Float32Array[]> {
    const child = (this.#child ??= this.#start());
    const answered = new Promise<ModelReply>((settle) => this.#waiting.push(settle));
    child.send(texts, () => {});
    const patienceMs = this.#loaded ? timeoutMs : LOAD_MS;
    const reply = await waitAtMost(patienceMs, answered);
    if (reply && 'vectors' in reply) {
      this.#loaded = true;
      return reply.vectors;
    }
    // The next try starts afresh, and so finds a package that has been installed since.
    if (this.#child === child) await this.close();
    throw new Error(reply?.error ?? `the model gave no answer in ${patienceMs} ms`);
  }

  async close(): Promise<void> {
    const child = this.#child;
    if (!child) return;
    child.ref();
    if (child.kill('SIGKILL')) await once(child, 'exit');
  }

  #start(): ChildProcess {
    const child = fork(packageFile('dist/search/meaning/model-process.js'), [JSON.stringify(this.#plan)], {
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    // A model that is loading or computing does not notice that its channel has closed.
    endWithHost(child);
    const end = (cause: unknown): void => {
      if (this.#child !== child) return;
      this.#child = undefined;
      this.#loaded = false;
      for (const settle of this.#waiting.splice(0)) settle({ error: `the model's process ended (${String(cause)})` });
    };
    child.on('message', (reply: ModelReply) => this.#child === child && this.#waiting.shift()?.(reply));
    child.on('error', end).on('exit', (status, signal) => end(signal ?? status));
    child.unref();
    child.channel?.unref();
    return child;
  }
}
