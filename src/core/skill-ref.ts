import { createRequire } from 'node:module';

export interface SkillRef {
  id: string;
  /** A version or a range. Undefined for a bare id. */
  range: string | undefined;
}

/** Longer than any real id or range, so that a huge name is cut before it reaches a message or the log. */
const MAX_REF_CHARS = 200;

export function parseRef(text: string): SkillRef {
  const ref = text.slice(0, MAX_REF_CHARS);
  const at = ref.indexOf('@');
  return at === -1 ? { id: ref, range: undefined } : { id: ref.slice(0, at), range: ref.slice(at + 1) };
}

const require = createRequire(import.meta.url);

/** Loaded on first use, since most projects have one version of each skill. */
export function semver(): typeof import('semver') {
  return require('semver') as typeof import('semver');
}
