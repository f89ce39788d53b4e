import { readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, posix, relative, resolve, sep } from 'node:path';
import { messageOf } from '../../core/errors.js';
import type { Json, JsonObject } from '../../core/json.js';
import { cached } from '../../core/maps.js';
import { isContainer } from '../../schema/values.js';

const URL_START = /^([a-z][a-z\d+.-]*:|\/\/)/i;
const OUTSIDE = "leads outside the document's folder, and is not followed. Put the file beneath that folder";

type Parse = (file: string, bytes: Buffer) => JsonObject;

/** The files that a document refers to. Each is read when first needed, and only from beneath the document's folder. */
export class LinkedFiles {
  readonly #folder: string;
  readonly #parse: Parse;
  readonly #files = new Map<string, JsonObject | string>();
  #bytesLeft: number;

  constructor(document: string, maxBytes: number, parse: Parse) {
    this.#folder = realpathSync(dirname(document));
    this.#bytesLeft = maxBytes;
    this.#parse = parse;
  }

  /** The file at a path from the folder, or words that say why there is none. */
  get(path: string): JsonObject | string {
    return cached(this.#files, path, () => {
      try {
        return this.#read(path);
      } catch (error) {
        return `cannot be read: ${messageOf(error).replace(/\.$/, '')}`;
      }
    });
  }

  #read(path: string): JsonObject | string {
    const named = URL_START.test(path) ? undefined : resolve(this.#folder, decodeURIComponent(path));
    if (named === undefined || !this.#holds(named)) return OUTSIDE;
    const file = realpathSync(named);
    if (!this.#holds(file)) return OUTSIDE;
    const stats = statSync(file);
    if (!stats.isFile()) return 'leads to no file';
    if ((this.#bytesLeft -= stats.size) < 0) return 'takes the document and its files past 64 MiB, the limit';
    const root = this.#parse(path, readFileSync(file));
    rebase(root, path, new Set());
    return root;
  }

  #holds(file: string): boolean {
    const way = relative(this.#folder, file);
    return way.split(sep)[0] !== '..' && !isAbsolute(way);
  }
}

/** Makes each reference in the file at `path` start from the document's folder. YAML's aliases share objects. */
function rebase(value: Json, path: string, seen: Set<Json>): void {
  if (!isContainer(value) || seen.has(value)) return;
  seen.add(value);
  for (const inner of Object.values(value)) rebase(inner, path, seen);
  if (Array.isArray(value) || typeof value.$ref !== 'string' || URL_START.test(value.$ref)) return;
  value.$ref = value.$ref.replace(/^[^#]*/, (file) => {
    if (file === '') return path;
    return file.startsWith('/') ? file : posix.join(posix.dirname(path), file);
  });
}
