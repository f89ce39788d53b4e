import type { Settings } from '../../config/settings.js';
import { messageOf } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import type { Log } from '../../core/log.js';
import { Unavailable } from '../unavailable.js';
import { tidy } from '../value.js';
import { readAlibaba } from './alibaba.js';
import { readAws } from './aws.js';
import { readVault } from './vault.js';

/** A source that is down is asked this often, not on every call. */
const FAILURE_MS = 1000;

type Store = 'vault' | 'aws' | 'alibaba';
type Content = string | Record<string, unknown>;

interface SourceDeps {
  dir: string;
  log: Log;
  settings: () => Settings;
}

/** Values that live outside the project. They are kept in memory only. */
export class Sources {
  readonly #deps: SourceDeps;
  /** By place, so that the fields of one secret, such as a user and a password, rotate together. */
  readonly #fetched = new Map<string, { content: Promise<Content>; until: number }>();
  #fetchedUnder: Settings | undefined;

  constructor(deps: SourceDeps) {
    this.#deps = deps;
  }

  async read(source: string): Promise<string> {
    const [, scheme = '', place = '', field] = /^(\w+):([^#]+)(?:#(.+))?$/.exec(source) ?? [];
    const store = scheme.toLowerCase() as Store | 'env';
    const content = store === 'env' ? readVariable(place.trim()) : await this.#cached(store, place.trim());
    const value = field === undefined ? content : fieldsOf(content)[field.trim()];
    if (typeof value === 'string') return tidy(value);
    throw new Unavailable('no_value', `Its entry in ${store} has no text in the field "${field}".`);
  }

  #cached(store: Store, place: string): Promise<Content> {
    const settings = this.#deps.settings();
    if (settings !== this.#fetchedUnder) this.#fetched.clear();
    this.#fetchedUnder = settings;
    const key = `${store}:${place}`;
    const known = this.#fetched.get(key);
    if (known && known.until > performance.now()) return known.content;
    const entry = {
      until: Infinity,
      content: this.#fetch(store, place, settings).then(
        (content): Content => {
          entry.until = performance.now() + settings.secrets.cache_ms;
          return content;
        },
        (error: unknown): never => {
          entry.until = performance.now() + Math.min(FAILURE_MS, settings.secrets.cache_ms);
          // Addresses, paths and account names are for the operator, not for every caller.
          this.#deps.log({ level: 'warn', message: `Cannot read the secret at ${key}: ${messageOf(error)}` });
          throw new Unavailable('source_failed', `It could not be read from ${store}. Skillyard's log says why.`);
        },
      ),
    };
    this.#fetched.set(key, entry);
    return entry.content;
  }

  async #fetch(store: Store, place: string, { secrets: { vault, aws, alibaba } }: Settings): Promise<Content> {
    const { dir } = this.#deps;
    if (store === 'vault' && vault) return readVault(place, vault, dir);
    if (store === 'aws' && aws) return readAws(place, aws, dir);
    if (store === 'alibaba' && alibaba) return readAlibaba(place, alibaba);
    throw new Error(`Add secrets.${store} to skillyard.yaml.`);
  }
}

function readVariable(name: string): string {
  if (Object.hasOwn(process.env, name)) return process.env[name] as string;
  throw new Unavailable('no_value', `Set the environment variable ${name} for the Skillyard process.`);
}

function fieldsOf(content: Content): Record<string, unknown> {
  try {
    const fields: unknown = typeof content === 'string' ? JSON.parse(content) : content;
    return isObject(fields) ? fields : {};
  } catch {
    return {};
  }
}
