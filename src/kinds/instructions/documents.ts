import { hash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { Caller } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { MANUAL, targetWithin } from '../../core/layout.js';
import type { SkillDetail } from '../../core/listing.js';
import type { Skill } from '../../core/skill.js';
import { listBundle, manualOf, noSuchFile, readBundled, rootOf } from './bundle.js';
import { splitManual } from './split-manual.js';
import type { Releases } from '../../catalog/releases/releases.js';
import type { SkillResolver } from '../../catalog/skill-resolver.js';

const README = 'README.md';

export interface SkillDocument {
  id: string;
  frontmatter: JsonObject;
  /** SKILL.md comes first. A digest is `sha256:` and hex. */
  files: { path: string; size: number; digest: string }[];
}

export interface DocumentQuery {
  tags?: readonly string[] | undefined;
  /** The last id of the page before. */
  after?: string;
  limit?: number;
}

/** The SKILL.md of each skill that a caller may call, and the files that go with it. */
export class Documents {
  readonly #parts: { dir: string; resolver: SkillResolver; releases: Releases };
  readonly #described = new WeakMap<Skill, { stamp: string; document: SkillDocument }>();

  constructor(parts: { dir: string; resolver: SkillResolver; releases: Releases }) {
    this.#parts = parts;
  }

  /** By id. A page reads no folder beyond its last. */
  async list(caller: Caller, { tags, after = '', limit = Infinity }: DocumentQuery = {}): Promise<SkillDocument[]> {
    const skills = this.#parts.resolver.callable(caller, tags).filter(({ id }) => id > after);
    const documents: SkillDocument[] = [];
    for (const [at, skill] of skills.sort((a, b) => (a.id < b.id ? -1 : 1)).entries()) {
      if (documents.length === limit) break;
      if (at % 20 === 19) await setImmediate();
      const document = await this.#describe(skill);
      if (document) documents.push(document);
    }
    return documents;
  }

  async get(caller: Caller, id: string): Promise<SkillDocument | undefined> {
    const skill = this.#find(caller, id);
    return skill && this.#describe(skill);
  }

  /** Throws `NOT_FOUND` for all but the files that `get` lists. */
  async read(caller: Caller, id: string, path: string): Promise<Uint8Array> {
    const skill = this.#find(caller, id);
    if (!skill) throw noSuchFile(id, path);
    const bytes = readBundled(id, path, listBundle(this.#parts.dir, skill).get(path)?.real);
    return path === MANUAL ? (await publish(bytes, skill)).bytes : bytes;
  }

  /** What its author wrote about any version that the caller may see. */
  texts(caller: Caller, ref: string): Pick<SkillDetail, 'manual' | 'readme'> {
    const skill = this.#parts.resolver.find(caller, ref);
    if (!skill) return {};
    const root = rootOf(this.#parts.dir, skill);
    const manual = manualOf(root);
    const readme = targetWithin(root, `${root}/${README}`);
    return {
      ...(manual && { manual: splitManual(readBundled(skill.id, MANUAL, manual)).body }),
      ...(readme && { readme: new TextDecoder().decode(readBundled(skill.id, README, readme)) }),
    };
  }

  #find(caller: Caller, id: string): Skill | undefined {
    const { resolver, releases } = this.#parts;
    const current = releases.get(id)?.current;
    return current && !current.broken && !releases.isDisabled(current) ? resolver.find(caller, id) : undefined;
  }

  async #describe(skill: Skill): Promise<SkillDocument | undefined> {
    const bundle = listBundle(this.#parts.dir, skill);
    if (bundle.size === 0) return undefined;
    const stamp = JSON.stringify([...bundle]);
    const known = this.#described.get(skill);
    if (known?.stamp === stamp) return known.document;
    const document: SkillDocument = { id: skill.id, frontmatter: {}, files: [] };
    for (const [path, { real }] of bundle) {
      try {
        let bytes = readBundled(skill.id, path, real);
        if (path === MANUAL) ({ bytes, frontmatter: document.frontmatter } = await publish(bytes, skill));
        document.files.push({ path, size: bytes.length, digest: `sha256:${hash('sha256', bytes)}` });
      } catch (error) {
        // One file that cannot be read must not end the list of every skill.
        if (!(error instanceof SkillError)) throw error;
        if (path === MANUAL) return undefined;
      }
    }
    this.#described.set(skill, { stamp, document });
    return document;
  }
}

async function publish(bytes: Buffer, { manifest }: Skill): Promise<{ frontmatter: JsonObject; bytes: Buffer }> {
  return (await import('./read-manual.js')).publishManual(bytes, manifest);
}
