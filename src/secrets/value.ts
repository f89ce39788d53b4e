import type { SecretRule } from '../config/settings/sections/secrets.js';
import type { Settings } from '../config/settings.js';
import { SkillError } from '../core/errors.js';
import { Patterns } from '../schema/pattern.js';

/** Masking anything shorter would wreck ordinary text. */
export const MIN_LENGTH = 8;
export const MAX_BYTES = 16 * 1024;

const NAME = /^[A-Za-z_]\w{0,127}$/;
const NOT_TEXT = /[^\P{Cc}\t\r\n]|[\ufffd\p{Cs}]/u;

export function ruleOf({ secrets: { names } }: Settings, name: string): SecretRule {
  return (Object.hasOwn(names, name) && names[name]) || {};
}

/** The source that the settings give a skill's own value, or with an empty `skill` the project's. */
export function sourceOf({ from, from_by_skill: bySkill = {} }: SecretRule, skill: string): string | undefined {
  if (skill === '') return from;
  return Object.hasOwn(bySkill, skill) ? bySkill[skill] : undefined;
}

/** Never repeats the name, since a value may have been typed in its place. */
export function checkName(name: string): void {
  if (NAME.test(name)) return;
  const message = `A secret's name has at most 128 letters, digits and "_", and does not start with a digit.`;
  throw new SkillError('INVALID_INPUT', message);
}

/** Drops what an editor or `echo` puts around a value. One of several lines, such as a key file, keeps its last newline. */
export function tidy(given: string): string {
  const value = given.trim();
  return value.includes('\n') ? given.replace(/^\ufeff/, '') : value;
}

/** The rules that a secret's value must meet, whatever its source. */
export class ValueRules {
  readonly #settings: () => Settings;
  readonly #patterns = new Patterns();

  constructor(settings: () => Settings) {
    this.#settings = settings;
  }

  /** Gives the value to store. */
  accept(name: string, given: unknown): string {
    const value = typeof given === 'string' ? tidy(given) : undefined;
    const fault = value === undefined ? 'is not a string' : this.faultOf(name, value);
    if (fault) throw new SkillError('INVALID_INPUT', `The value for ${name} ${fault}. Nothing was stored.`);
    return value as string;
  }

  /** Completes "The value …", and quotes none of it. */
  faultOf(name: string, value: string): string | undefined {
    if (value.trim().length < MIN_LENGTH) return `has fewer than ${MIN_LENGTH} characters, too few to mask`;
    if (Buffer.byteLength(value) > MAX_BYTES) return `is over the limit of ${MAX_BYTES} bytes`;
    if (NOT_TEXT.test(value)) return 'is not plain UTF-8 text (give binary data as base64)';
    const { pattern } = ruleOf(this.#settings(), name);
    this.#patterns.resetClock();
    if (pattern === undefined || this.#patterns.get(pattern).test(value)) return undefined;
    return `does not match secrets.names.${name}.pattern in skillyard.yaml`;
  }
}
