import type { IncomingMessage } from 'node:http';
import { LRUCache } from 'lru-cache';
import { SkillError } from '../../core/errors.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { Mask } from '../../secrets/mask/mask.js';
import type { Attempt } from './attempt.js';
import { ofText } from './body.js';
import type { Connections } from './connections.js';
import { statusFailure } from './failures.js';
import { readWithinBudget } from './read-large.js';
import { decompress, readExcerpt } from './reply.js';
import { send } from './send.js';
import { HEADER_VALUE, misconfigured } from './template/request.js';
import { encode } from './template/styles.js';
import type { HttpTemplate } from './template/template.js';
import { parseBase } from './template/url.js';

export type Client = NonNullable<HttpTemplate['oauth']>;

export interface AccessToken {
  value: string;
  mask: Mask;
  renewAt: number;
}

const MAX_TOKENS = 1000;
const MAX_REPLY_BYTES = 128 * 1024;
/** The share of a token's life after which it is renewed. */
const USED_LIFE = 0.9;

/** The tokens of OAuth's client credentials grant. Skills that hold the same credentials share one. */
export class AccessTokens {
  readonly #connections: Connections;
  readonly #tokens = new LRUCache<string, AccessToken>({ max: MAX_TOKENS });
  readonly #fetching = new Map<string, Promise<AccessToken>>();

  constructor(connections: Connections) {
    this.#connections = connections;
  }

  /** Never gives `refused` again. */
  async get(client: Client, attempt: Attempt, refused?: AccessToken): Promise<AccessToken> {
    const key = JSON.stringify([client.token_url, client.client_id, client.client_secret, client.scope]);
    const pending = this.#fetching.get(key);
    // Another call's failure may be its own timeout or cancellation, so this one then asks for itself.
    if (pending)
      await new Promise<void>((resolve) => {
        attempt.onAbort(resolve);
        pending.then(
          () => resolve(),
          () => resolve(),
        );
      });
    if (attempt.failure) throw attempt.failure;
    const kept = this.#tokens.get(key);
    if (kept && kept !== refused && kept.renewAt > Date.now()) return kept;
    const fetching = this.#fetch(client, attempt).then((token) => {
      this.#tokens.set(key, token);
      return token;
    });
    this.#fetching.set(key, fetching);
    return fetching.finally(() => this.#fetching.delete(key));
  }

  async #fetch(client: Client, attempt: Attempt): Promise<AccessToken> {
    const askedAt = Date.now();
    let reply = await this.#ask(client, attempt, 'header');
    // The standard asks servers to take Basic, but many read only the form.
    if ([400, 401, 403].includes(reply.statusCode ?? 0)) {
      await readExcerpt(reply, attempt);
      reply = await this.#ask(client, attempt, 'form');
    }
    if ((reply.statusCode ?? 0) >= 300) {
      const { message, retryable } = statusFailure(attempt, reply, await readExcerpt(reply, attempt));
      throw noToken(message, retryable);
    }
    const { access_token: value, expires_in: seconds } = fieldsOf(
      await readWithinBudget(MAX_REPLY_BYTES, decompress(reply, attempt), attempt),
    );
    if (typeof value !== 'string' || value === '' || !HEADER_VALUE.test(value)) {
      throw noToken(`The reply of ${attempt.host} holds no access_token. Check "oauth" in the skill.`, false);
    }
    // Without a stated life, a token serves until the API refuses it.
    const lifeMs = Number(seconds ?? Number.NaN) * 1000;
    return { value, mask: new Mask([value]), renewAt: Number.isNaN(lifeMs) ? Infinity : askedAt + lifeMs * USED_LIFE };
  }

  #ask(client: Client, attempt: Attempt, place: 'header' | 'form'): Promise<IncomingMessage> {
    const { token_url, client_id, client_secret, scope } = client;
    const url = parseBase(token_url);
    if (typeof url === 'string') throw misconfigured(`"token_url" ${url}.`);
    const form = new URLSearchParams({
      grant_type: 'client_credentials',
      ...(scope && { scope }),
      ...(place === 'form' && { client_id, client_secret }),
    });
    const headers = new Map<string, string>();
    if (place === 'header')
      headers.set('authorization', `Basic ${btoa(`${encode(client_id)}:${encode(client_secret)}`)}`);
    const body = ofText(form.toString(), 'application/x-www-form-urlencoded');
    const agent = this.#connections.agentFor(attempt.skill, url);
    return send({ method: 'POST', url, headers, body, preliminary: true }, agent, attempt);
  }
}

function fieldsOf(bytes: Buffer): JsonObject {
  try {
    const value = JSON.parse(new TextDecoder().decode(bytes)) as Json;
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

function noToken(reason: string, retryable: boolean): SkillError {
  return new SkillError('SKILL_EXECUTION_FAILED', `No access token was given. ${reason}`, {
    retryable,
    noEffect: true,
  });
}
