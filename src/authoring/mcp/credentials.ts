import { invalidInput } from '../../core/errors.js';
import { SECRET_IN_ENV } from '../../core/mcp-tool.js';
import { MIN_LENGTH } from '../../secrets/value.js';
import { wordsOf } from '../importing/names.js';

const CREDENTIAL_WORD =
  /(token|secret|password|passwd|passphrase|(api|access|private)key)$|^(key|pass|pwd|pw|pat|auth|authorization|bearer|cookie|credentials?|creds|jwt|sig|signature)$/;
/** A name that ends so is about a credential, and holds none. */
const ABOUT =
  /^(file|path|dir|url|uri|endpoint|host|port|type|mode|method|name|user|username|limit|header|scopes?|prefix)$/;
const USER_AND_PASSWORD = /(?<=[a-z\d]:\/\/)[^/\s:]*:(?!\d+[/?])\S+(?=@[^@\s]*$)/i;
const NAMED_PART = /([a-z][\w-]{0,63})["']?\s*[:=]\s*["']?[^\s"';&/]/gi;

export function namesCredential(name: string): boolean {
  const words = wordsOf(name);
  return words.some((word) => CREDENTIAL_WORD.test(word)) && !ABOUT.test(words.at(-1) ?? '');
}

/** Under the server's prefix, so that a config file can name no secret of another skill. */
export function secretName(prefix: string, label: string): string {
  const [own, name] = [prefix, label].map((text) => wordsOf(text).join('_').toUpperCase()) as [string, string];
  return (name.startsWith(`${own}_`) ? name : `${own}_${name || 'SECRET'}`).slice(0, 100);
}

/** Takes the credentials out of a server's texts, and leaves `${secrets.NAME}` in their place. */
export class Credentials {
  readonly values: Map<string, string> = new Map();
  readonly #prefix: string;
  readonly #known: Map<string, string>;
  readonly #plain: string[];

  /** `known` holds values that are credentials wherever they stand, by label. What `plain` names is none. */
  constructor(prefix: string, known: Map<string, string> = new Map(), plain: string[] = []) {
    this.#plain = plain.map(withoutDashes);
    this.#prefix = prefix;
    this.#known = known;
  }

  inArguments(args: string[]): string[] {
    return args.map((argument, at) => {
      const [, option, value = ''] = /^(-[\w.-]+|[A-Za-z_]\w*(?==\S*$))=(.*)$/s.exec(argument) ?? [];
      if (option !== undefined) return `${option}=${this.inValue(option, value)}`;
      if (/^--?[a-z][\w-]*$/i.test(argument)) return argument;
      return this.inValue(/^-[\w-]+$/.exec(args[at - 1] ?? '')?.[0] ?? '', argument);
    });
  }

  /** `label` is the name of the variable, header or option that has the value. */
  inValue(label: string, given: string): string {
    if (this.#plain.includes(withoutDashes(label))) return given;
    const value = this.#withoutKnown(given);
    if (/^(\d{0,5}|true|false|yes|no|on|off|none)$/i.test(value) || /^(~|\.\.?|\$\{folders\..*\})(\/|$)/.test(value))
      return value;
    if (/^[a-z][\w+.:-]*:\/\/\S+$/i.test(value)) return this.inUrl(value, label);
    if (value.search(SECRET_IN_ENV) !== -1) return value;
    const [, scheme = '', rest = value] = /^((?:Bearer|Basic|Token) +)(\S+)$/i.exec(value) ?? [];
    if (scheme) return rest.length < MIN_LENGTH ? this.keep('token', value) : scheme + this.keep('token', rest);
    const isPath = /^(\/[\w. @-]+)+\/?$/.test(value) && /[. ]|^\/[a-z]+\//.test(value);
    const holdsOne = Array.from(value.matchAll(NAMED_PART)).some(([, name = '']) => namesCredential(name));
    const isSecret = namesCredential(label) || holdsOne || USER_AND_PASSWORD.test(value) || looksRandom(value);
    return isSecret && !isPath ? this.keep(label, value) : value;
  }

  /** A part too short to be a secret takes the whole URL with it, or with `keepsHost` all after the host. */
  inUrl(given: string, label: string, keepsHost = false): string {
    const url = this.#withoutKnown(given);
    const [, start = '', rest = ''] = /^(.*?:\/\/(?:[^/:]*:(?!\d+[/?])\S*@)?[^/?]*)(.*)$/s.exec(url) ?? [];
    const parts: [label: string, value: string][] = [];
    const mark = (name: string, value: string): string =>
      value.search(SECRET_IN_ENV) === -1 ? `\0${parts.push([name, value]) - 1}\0` : value;
    // With the user's name, since a password such as "postgres" would be masked in every result.
    const marked =
      start
        .replace(USER_AND_PASSWORD, (login) => mark('login', login))
        .replace(/(?<=\/\/)[\w-]+(?=@)/, (user) => (looksRandom(user) ? mark('login', user) : user)) +
      rest.replace(/([?&;]([^=&;]+)=)([^&;#]+)|[^/?&;#]+/g, (whole, lead = '', name = 'url key', value = whole) =>
        (lead && namesCredential(name)) || looksRandom(value) ? lead + mark(name, value) : whole,
      );
    if (parts.some(([, value]) => value.length < MIN_LENGTH)) {
      if (!keepsHost) return this.keep(label || 'url', given);
      return `${start}/${this.keep('url', given.slice(start.length).replace(/^\//, ''))}`;
    }
    return marked.replace(/\0(\d+)\0/g, (_, at: string) => this.keep(...(parts[Number(at)] as [string, string])));
  }

  /** Gives the placeholder. */
  keep(label: string, value: string): string {
    if (value.trim().length < MIN_LENGTH) {
      throw invalidInput(
        `${label} looks like a credential, and has fewer than the ${MIN_LENGTH} characters that a secret needs. Use a longer one. If it is no secret, name it with --plain.`,
      );
    }
    const first = secretName(this.#prefix, label);
    let name = first;
    for (let count = 2; (this.values.get(name) ?? value) !== value; count++) name = `${first}_${count}`;
    this.values.set(name, value);
    return `\${secrets.${name}}`;
  }

  #withoutKnown(text: string): string {
    let left = text;
    for (const [label, value] of this.#known) {
      if (value.length >= MIN_LENGTH && left.includes(value)) left = left.split(value).join(this.keep(label, value));
    }
    return left;
  }
}

/** Whether it is one word with a long run of mixed letters and digits, as keys are, or starts as a well-known key does. */
function looksRandom(value: string): boolean {
  if (!/^[\w+/=.%~-]{16,}$/.test(value)) return false;
  if (/^(sk|pk|rk|gh[opsur]|github_pat|glpat|xox[a-z]|ntn|secret|hf|tvly)[-_]/.test(value)) return true;
  if (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(value)) return true;
  return (value.match(/[a-z\d]{16,}/gi) ?? []).some((run) => /\d[a-z]+\d/i.test(run));
}

function withoutDashes(label: string): string {
  return label.replace(/^-+/, '');
}
