import type { GrantedSecrets } from '../../core/call.js';

const MAX_TEXT = 8192;
/** Room for the credentials of a URL. */
const MIN_MARGIN = 1024;
/** The longest spelling of one byte of a secret, `\u0000`. */
const MAX_ENCODED_BYTE = 6;

const MASK = '***';
const USER_INFO = /(:\/\/)([^\s/?#:"'<>]*:)?[^\s/?#"'<>]+@/g;
const QUERY_VALUE = /([?&#;][\w.%[\]-]{1,64}=)[^\s&#"'<>]+/g;
const SECRET_NAME =
  /token|secret|passw|credential|signature|(?:api|access|app|auth|private|subscription)[_-]?key|[^a-z](?:key|sig|auth|authorization|pass|pwd|jwt|code|appid|session|sessionid)=/i;

/** Takes secrets, and the credentials in URLs, out of what one process says. It masks first and shortens afterwards. */
export class Redactor {
  /** No secret is longer than this, however it is spelt. */
  readonly margin: number;
  readonly #secrets: GrantedSecrets | undefined;

  constructor(secrets?: GrantedSecrets) {
    this.#secrets = secrets;
    const lengths = Object.values(secrets?.values ?? {}).map((value) => Buffer.byteLength(value) * MAX_ENCODED_BYTE);
    this.margin = Math.max(MIN_MARGIN, ...lengths);
  }

  /** Where the guest cuts a text. */
  get textLength(): number {
    return MAX_TEXT + this.margin;
  }

  mask(text: string): string {
    const masked = this.#secrets ? this.#secrets.mask(text) : text;
    return masked.includes('/') ? maskUrls(masked) : masked;
  }

  /** A text that the guest truncated may end in half of a secret, so its end is dropped too. */
  shorten(text: string, maxLength = MAX_TEXT): string {
    const masked = this.mask(text.slice(0, this.textLength));
    const safeLength = text.length < this.textLength ? masked.length : Math.max(masked.length - this.margin, 0);
    if (safeLength === masked.length && safeLength <= maxLength) return masked;
    return `${masked.slice(0, Math.min(safeLength, maxLength - 1))}…`;
  }
}

function maskUrls(text: string): string {
  return text
    .replace(USER_INFO, `$1$2${MASK}@`)
    .replace(QUERY_VALUE, (whole, name: string) => (SECRET_NAME.test(name) ? name + MASK : whole));
}
