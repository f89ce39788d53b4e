import { backoff } from '../core/backoff.js';
import type { Dirent } from 'node:fs';
import { existsSync } from 'node:fs';
import { posix } from 'node:path';
import { isError } from '../config/yaml/finding.js';
import { messageOf, SkillError } from '../core/errors.js';
import { MANIFEST } from '../core/layout.js';
import type { Manifest } from '../core/manifest.js';
import { formatProblem, type Problem } from '../core/problem.js';
import type { SkillCode, Snapshot } from '../core/skill.js';
import { BuildFailure } from './build-failure.js';
import type { Builder, Built } from './builder.js';
import { findEntry } from './source.js';
import type { Source } from './source-reader.js';

export interface CodeServices {
  builder: Builder;
  /** The problems of this folder's code have changed. */
  onChange(folder: string): void;
  /** The snapshot with this digest serves now. */
  onServe?(folder: string, digest: string): void;
}

interface Candidate extends Built {
  /** The contract at the time when this code was new. */
  contract: string;
  loaded?: boolean;
  /** Why it did not load the last time that it was tried. */
  failure?: Problem | undefined;
  passedOver?: boolean;
  /** How often in a row it gave way to earlier code, and when it gets its next turn. */
  setback?: { count: number; until: number } | undefined;
}

const RETRY_MS = 5000;
const RELOADS = { firstMs: 2000, maxMs: 300_000 };

/** The code of one folder through its edits. Only edits that this process saw leave an earlier snapshot to fall back on. */
export class FolderCode implements SkillCode {
  /** Of the files as they were last read. */
  digest: string | undefined;
  readonly #folder: string;
  readonly #services: CodeServices;
  #manifest: Manifest | undefined;
  /** Newest first. */
  #candidates: Candidate[] = [];
  #buildProblems: Problem[] = [];
  #origins: Source['origins'];
  #edits = 0;
  #builtAt = -1;
  #checkedAt = -1;
  #retryAt: number | undefined;
  #building: Promise<void> | undefined;
  #discarded = false;
  #announced = '[false,[]]';

  constructor(folder: string, services: CodeServices) {
    this.#folder = folder;
    this.#services = services;
  }

  get ready(): Snapshot | undefined {
    if (this.#builtAt !== this.#edits) return undefined;
    const newest = this.#candidates[0];
    // The cause of the failure may be temporary, such as a database that `onInit` could not reach.
    if (newest?.passedOver && newest.setback && Date.now() >= newest.setback.until) newest.passedOver = false;
    // While earlier code serves, no call waits for another try at an installation.
    if (this.#serving && this.#mayRetry) void this.#build();
    return this.#serving?.snapshot;
  }

  get problems(): Problem[] {
    const failure = this.#candidates.find((candidate) => candidate.failure)?.failure;
    return failure ? [...this.#buildProblems, failure] : this.#buildProblems;
  }

  /** The code has failed, and no snapshot serves in its place. */
  get failed(): boolean {
    return this.#candidates.length > 0
      ? this.#candidates.every(({ failure }) => failure)
      : this.#buildProblems.some(isError);
  }

  async prepare(): Promise<Snapshot> {
    const wanted = this.#edits;
    if (!this.#serving && (this.#mayRetry || this.#building)) await this.#build();
    while (this.#builtAt < wanted) await this.#build();
    if (this.#serving) return this.#serving.snapshot;
    const cause = this.#buildProblems.filter(isError).map(formatProblem).join(' ') || 'It was removed or replaced.';
    throw new SkillError('SKILL_UNAVAILABLE', `The skill in ${this.#folder} cannot run. ${cause}`);
  }

  reportLoaded({ digest }: Snapshot): void {
    const at = this.#candidates.findIndex(({ snapshot }) => snapshot.digest === digest);
    const candidate = this.#candidates[at];
    if (!candidate) return;
    Object.assign(candidate, { loaded: true, failure: undefined, passedOver: false, setback: undefined });
    this.#keep(this.#candidates.slice(0, at + 1));
    this.#announce();
  }

  reportFailed({ digest, path }: Snapshot, problem: Problem): boolean {
    const candidate = this.#candidates.find(({ snapshot }) => snapshot.digest === digest);
    if (!candidate) return this.#candidates.some(({ failure }) => !failure);
    if (!existsSync(path)) {
      this.#forget(digest);
      return true;
    }
    candidate.failure = this.#manifest?.mcp
      ? this.#place(problem)
      : { ...problem, file: problem.file.replace(/(\.[cm]?[jt]s)\.[cm]js$/, '$1') };
    if (!candidate.passedOver) {
      const count = (candidate.setback?.count ?? 0) + 1;
      candidate.setback = { count, until: Date.now() + backoff(RELOADS, count) };
    }
    candidate.passedOver = true;
    const replaced = this.#serving !== undefined;
    // No snapshot is left to serve. The cause may be temporary, so the next call tries the newest again.
    if (!replaced) for (const other of this.#candidates) other.passedOver = false;
    this.#announce();
    return replaced;
  }

  /** The files, the manifest or the settings have changed. `children` are the names in the folder. */
  invalidate(manifest: Manifest, children: readonly Dirent[]): void {
    const { entry } = manifest;
    this.#manifest = manifest;
    this.#edits++;
    if (entry !== undefined || manifest.mcp || this.#candidates.length > 0) return;
    try {
      findEntry(entry, (name) => children.some((child) => child.name === name));
    } catch (error) {
      this.#buildProblems = this.#placed((error as BuildFailure).problems);
    }
  }

  async verify(): Promise<void> {
    const edits = this.#edits;
    if (this.#builtAt === edits || this.#checkedAt === edits) return;
    const { builder } = this.#services;
    let problems: Problem[];
    try {
      const source = await builder.read(this.#folder, this.#manifest);
      this.digest = source.digest;
      this.#origins = source.origins;
      problems = [...source.warnings, ...(await builder.check(source))];
    } catch (error) {
      problems = asFailure(error).problems;
    }
    if (this.#builtAt >= edits) return;
    this.#checkedAt = edits;
    this.#buildProblems = this.#placed(problems);
    this.#announce();
  }

  /** The folder is gone. Calls that were already on their way may still finish on what it held. */
  discard(): void {
    this.#discarded = true;
    this.#builtAt = this.#edits;
    for (const candidate of this.#candidates) candidate.retire();
  }

  get #serving(): Candidate | undefined {
    return this.#candidates.find(({ passedOver }) => !passedOver);
  }

  get #mayRetry(): boolean {
    return this.#retryAt !== undefined && Date.now() >= this.#retryAt;
  }

  #build(): Promise<void> {
    this.#building ??= this.#buildNow().finally(() => (this.#building = undefined));
    return this.#building;
  }

  async #buildNow(): Promise<void> {
    const edits = this.#edits;
    const { builder } = this.#services;
    const contract = contractOf(this.#manifest);
    let onDisk: Candidate | undefined;
    this.#retryAt = undefined;
    try {
      const source = await builder.read(this.#folder, this.#manifest);
      this.digest = source.digest;
      this.#origins = source.origins;
      const built = await builder.build(source, () => this.#forget(source.digest));
      if (this.#discarded) built.retire();
      onDisk = this.#adopt({ ...built, contract });
      this.#buildProblems = this.#placed([...source.warnings, ...built.warnings]);
    } catch (error) {
      const failure = asFailure(error);
      this.#buildProblems = this.#placed(failure.problems);
      if (failure.transient) this.#retryAt = Date.now() + RETRY_MS;
    }
    // Earlier code would ignore a field that came after it, such as `dry_run`.
    this.#keep(this.#candidates.filter((candidate) => candidate === onDisk || candidate.contract === contract));
    this.#builtAt = Math.max(this.#builtAt, edits);
    this.#announce();
  }

  /** Keeps the newest snapshot, the one before it unless that failed, and the last one that is known to load. */
  #adopt(built: Candidate): Candidate {
    const same = this.#candidates.find(({ snapshot }) => snapshot.digest === built.snapshot.digest);
    if (same) built.retire();
    const newest = Object.assign(same ?? built, { failure: undefined, passedOver: false });
    const earlier = this.#candidates.filter(
      (candidate) => candidate !== same && (candidate.loaded || !candidate.failure),
    );
    this.#keep([newest, ...(same?.loaded ? [] : earlier.filter(({ loaded }, at) => at === 0 || loaded))]);
    return newest;
  }

  /** Someone cleared the state folder. The next call builds the code again. */
  #forget(digest: string): void {
    if (this.#discarded || !this.#candidates.some(({ snapshot }) => snapshot.digest === digest)) return;
    this.#keep([]);
    this.#edits++;
  }

  #keep(candidates: Candidate[]): void {
    for (const candidate of this.#candidates) if (!candidates.includes(candidate)) candidate.retire();
    this.#candidates = candidates;
  }

  #placed(problems: Problem[]): Problem[] {
    return problems.map((problem) => this.#place(problem));
  }

  /** The files of an MCP server's snapshot are made from the manifest. */
  #place(problem: Problem): Problem {
    const file = this.#origins?.[problem.file] ?? problem.file;
    if (!this.#manifest?.mcp) return { ...problem, file: posix.join(this.#folder, file) };
    return { ...problem, file: posix.join(this.#folder, MANIFEST), line: undefined };
  }

  #announce(): void {
    const serving = this.#builtAt === this.#edits && !this.#discarded && this.#serving;
    if (serving) this.#services.onServe?.(this.#folder, serving.snapshot.digest);
    const state = JSON.stringify([this.failed, this.problems]);
    if (state === this.#announced || this.#discarded) return;
    this.#announced = state;
    this.#services.onChange(this.#folder);
  }
}

/** What code is written against. */
function contractOf(manifest: Manifest | undefined): string {
  return JSON.stringify([
    manifest?.input_schema,
    manifest?.output_schema,
    manifest?.config_schema,
    manifest?.side_effect,
    manifest?.mcp,
  ]);
}

function asFailure(error: unknown): BuildFailure {
  if (error instanceof BuildFailure) return error;
  const fix = 'Check that its files can be read, and that .skillyard can be written and has space.';
  return BuildFailure.of('', `The code could not be prepared: ${messageOf(error)}.`, fix, true);
}
