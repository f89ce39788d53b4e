import { relative, sep } from 'node:path';
import { problemIn, quote } from '../../config/yaml/finding.js';
import type { Problem } from '../../core/problem.js';
import { BuildFailure } from '../build-failure.js';
import type { Files } from '../source.js';
import { Refusal } from './boundary.js';
import type { Disk } from './disk.js';
import type { Remember } from './scan-imports.js';

export interface Limits {
  code_bytes: number;
  code_files: number;
}

export interface Place {
  disk: Disk;
  /** Both are real paths. */
  project: string;
  skill: string;
  remember: Remember;
  limits: Limits;
}

/** A skill's files, as they grow by what it takes from the workspace. */
export class Gathering {
  readonly place: Place;
  readonly files: Files;
  /** Where each file that was taken really lies, relative to the skill's folder. */
  readonly origins: Record<string, string> = {};
  readonly problems: Problem[] = [];
  #bytes = 0;

  constructor(place: Place, own: Files) {
    this.place = place;
    this.files = new Map(own);
    for (const { length } of own.values()) this.#bytes += length;
  }

  /** `real` has been admitted. */
  take(name: string, real: string): void {
    const { disk, skill, limits } = this.place;
    if (Object.hasOwn(this.origins, name)) return;
    const origin = relative(skill, real).replaceAll(sep, '/');
    if (this.files.has(name))
      throw BuildFailure.of(name, `This file is in the place of ${quote(origin)}.`, 'Rename or remove it.');
    this.#bytes += disk.stat(real)?.size ?? 0;
    const limit = this.#bytes > limits.code_bytes ? 'code_bytes' : this.files.size >= limits.code_files && 'code_files';
    if (limit) {
      const message = `With the code that it imports, the skill passes limits.${limit} (${limits[limit]}).`;
      throw BuildFailure.of(origin, message, 'Import less, or raise the limit in skillyard.yaml.');
    }
    this.files.set(name, disk.read(real));
    this.origins[name] = origin;
  }

  /** Notes a `Refusal` of what `subject` names, and throws any other error. */
  refuse(error: unknown, subject: string, name: string, line?: number): void {
    if (!(error instanceof Refusal)) throw error;
    const finding = { message: `${subject} ${error.message}.`, fix: error.fix };
    this.problems.push(problemIn(this.origins[name] ?? name, finding, line));
  }

  textOf(name: string): string {
    return new TextDecoder().decode(this.files.get(name));
  }
}
