import type { GrantedSecrets } from '../../core/call.js';
import type { Json } from '../../core/json.js';
import { MARK } from '../../core/masked.js';
import { Redactor } from '../../sandbox/process/redactor.js';

/** A longer payload is left out whole, since a cut could leave half a secret that no mask would know. */
const MAX_CHARS = 32_768;
const SECRET_KEY =
  /secret|passw|passphrase|credential|authorization|cookie|(?:api|access|private)[_-]?key|token$|^(?:pwd|jwt)$/i;
const JWT = /(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]+/g;

/** Hides granted secrets, the values of keys named like secrets, JWTs and the credentials in URLs. */
export function maskedJson(json: string, secrets: readonly GrantedSecrets[]): string {
  if (json.length > MAX_CHARS) return JSON.stringify(leftOut(json));
  const value = secrets.reduce((masked, granted) => granted.maskJson(masked), JSON.parse(json) as Json);
  return JSON.stringify(value, (key, item: Json) => {
    if (SECRET_KEY.test(key)) return MARK;
    return typeof item === 'string' ? maskedText(item, []) : item;
  });
}

export function maskedText(text: string, secrets: readonly GrantedSecrets[]): string {
  if (text.length > MAX_CHARS) return leftOut(text);
  return new Redactor().mask(secrets.reduce((masked, granted) => granted.mask(masked), text)).replace(JWT, MARK);
}

function leftOut({ length }: string): string {
  return `[${length} characters, left out]`;
}
