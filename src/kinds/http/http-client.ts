import type { IncomingMessage } from 'node:http';
import { type Outcome, outcomeOf } from '../../core/attempt.js';
import type { Call } from '../../core/call.js';
import { cancelled, SkillError } from '../../core/errors.js';
import { type Json, type JsonObject, textOf } from '../../core/json.js';
import type { Skill } from '../../core/skill.js';
import { findFilePlaces } from '../../files/file-places.js';
import { Evaluator, type Template } from '../../schema/expressions/evaluator.js';
import { Shape } from '../../schema/shape.js';
import type { KindRunner, RunnerContext } from '../kind.js';
import { type AccessToken, AccessTokens, type Client } from './access-tokens.js';
import { Attempt } from './attempt.js';
import { writeBody } from './body.js';
import { Connections } from './connections.js';
import { connectionFailure, statusFailure } from './failures.js';
import { isRedirect, redirected } from './redirect.js';
import { readExcerpt, readReply } from './reply.js';
import { type Outgoing, send } from './send.js';
import { MARKED } from './template/digits.js';
import { compileHead, compileUrl, type RequestHead, type Scope } from './template/request.js';
import type { HttpTemplate } from './template/template.js';
import { needsTenant, noTenant } from './template/tenant.js';
import { compileBody, type FillBody } from './template/text-body.js';
import { markWideIntegers, takesWideIntegers } from './wide-integers.js';

export type HttpOptions = Pick<RunnerContext, 'settings' | 'files' | 'mockNetwork'>;

interface Prepared {
  http: HttpTemplate;
  url: (scope: Scope) => URL;
  head: (url: URL, scope: Scope) => RequestHead;
  body: FillBody;
  needsTenant: boolean;
  client: Template | undefined;
  output: Template | undefined;
  /** Set where the input can hold files. */
  inputShape: Shape | undefined;
  /** Set where the input can hold integers as strings. */
  wideShape: Shape | undefined;
}

export class HttpClient implements KindRunner {
  readonly #parts: HttpOptions;
  readonly #connections: Connections;
  readonly #tokens: AccessTokens;
  readonly #evaluator = new Evaluator();
  readonly #prepared = new WeakMap<Skill, Prepared>();
  readonly #running = new Set<Attempt>();
  #closed = false;

  constructor(parts: HttpOptions) {
    this.#parts = parts;
    this.#connections = new Connections(parts.mockNetwork);
    this.#tokens = new AccessTokens(this.#connections);
  }

  run(skill: Skill, call: Call): Promise<Outcome> {
    return outcomeOf(skill, call, this.#run(skill, call));
  }

  async #run(skill: Skill, call: Call): Promise<Json> {
    if (call.cancellation.reason || this.#closed) throw cancelled();
    const prepared = this.#prepare(skill);
    // Without the tenant that filters it, an API may answer with the data of all.
    if (prepared.needsTenant && !call.caller.tenant) throw noTenant(skill.id);
    const scope = unsealed(scopeOf(skill, call), prepared, call);
    const marked = prepared.wideShape ? markWideIntegers(prepared.wideShape, scope.input) : scope.input;
    if (marked !== scope.input) Object.assign(scope, { [MARKED]: { input: marked } });
    const request = await this.#build(prepared, scope, call);
    if (call.cancellation.reason || this.#closed) throw cancelled();
    const attempt = new Attempt(skill, call);
    this.#running.add(attempt);
    try {
      const reply = await (prepared.client
        ? this.#followWithToken(request, clientOf(prepared.client, scopeOf(skill, call), call), attempt)
        : this.#follow(request, attempt));
      const body = await readReply(reply, prepared.http, attempt, this.#parts);
      const hidden = (value: Json): Json => attempt.tokenMask?.json(value) ?? value;
      if (!prepared.output) return hidden(body);
      const { 'set-cookie': _cookies, ...headers } = reply.headers as JsonObject;
      return hidden(
        prepared.output({
          body,
          status: reply.statusCode ?? 0,
          headers,
          input: scope.input,
          config: scope.config,
        }),
      );
    } catch (error) {
      const failure = attempt.failure ?? connectionFailure(attempt, error);
      attempt.abort(failure);
      throw failure;
    } finally {
      attempt.end();
      this.#running.delete(attempt);
    }
  }

  close(): void {
    this.#closed = true;
    for (const attempt of this.#running) attempt.abort(cancelled());
    this.#connections.close();
  }

  #prepare(skill: Skill): Prepared {
    let prepared = this.#prepared.get(skill);
    if (prepared) return prepared;
    const { input_schema } = skill.manifest;
    const http = skill.manifest.http as HttpTemplate;
    prepared = {
      http,
      url: compileUrl(http, this.#evaluator),
      head: compileHead(http, this.#evaluator),
      body: compileBody(http.body, this.#evaluator),
      needsTenant: needsTenant(http),
      client: http.oauth && this.#evaluator.compile(http.oauth as JsonObject),
      output: http.output === undefined ? undefined : this.#evaluator.compile(http.output),
      inputShape: JSON.stringify(input_schema).includes('"format":"file"') ? Shape.of(input_schema) : undefined,
      wideShape: takesWideIntegers(input_schema) ? Shape.of(input_schema) : undefined,
    };
    this.#prepared.set(skill, prepared);
    return prepared;
  }

  async #build({ http, url, head, body, inputShape }: Prepared, scope: Scope, { caller }: Call): Promise<Outgoing> {
    const request = head(url(scope), scope);
    if (!http.body) return request;
    // Text that merely looks like a reference stays text.
    const refs = new Set(inputShape ? [...findFilePlaces(inputShape, scope.input)].map(({ value }) => value) : []);
    const filled = body(scope, request.headers.get('content-type'));
    return { ...request, body: await writeBody(http, filled, { files: this.#parts.files, caller, refs }) };
  }

  /** A token may be revoked before its time. A 401 had no effect, so the request is sent once more with a new one. */
  async #followWithToken(request: Outgoing, client: Client, attempt: Attempt): Promise<IncomingMessage> {
    for (let refused: AccessToken | undefined; ; ) {
      const token = await this.#tokens.get(client, attempt, refused);
      attempt.tokenMask = token.mask;
      request.headers.set('authorization', `Bearer ${token.value}`);
      try {
        return await this.#follow(request, attempt);
      } catch (error) {
        const unauthorized = error instanceof SkillError && error.details.status === 401 && attempt.redirects === 0;
        if (refused || !unauthorized || attempt.aborted) throw error;
        attempt.failure = undefined;
        refused = token;
      }
    }
  }

  /** Gives the reply that succeeded. */
  async #follow(first: Outgoing, attempt: Attempt): Promise<IncomingMessage> {
    for (let request = first; ; attempt.redirects++) {
      const reply = await send(request, this.#connections.agentFor(attempt.skill, request.url), attempt);
      const status = reply.statusCode ?? 0;
      if (status >= 200 && status < 300) return reply;
      const excerpt = await readExcerpt(reply, attempt);
      if (!isRedirect(reply)) {
        // The status is known, even if the time ran out while its text came.
        throw (attempt.failure = statusFailure(attempt, reply, excerpt));
      }
      request = redirected(request, reply, attempt);
    }
  }
}

/** Sealed credentials go by the host of the token's URL, not by that of the API. */
function clientOf(template: Template, scope: Scope, { attempt }: Call): Client {
  const fill = (secrets: JsonObject): Client => {
    const fields = Object.entries(template({ ...scope, secrets }) as JsonObject);
    return Object.fromEntries(fields.map(([key, value]) => [key, textOf(value ?? '')])) as Client;
  };
  const client = fill(scope.secrets);
  const seal = attempt.secrets?.seal;
  if (!seal || !URL.parse(client.token_url)) return client;
  return { ...fill({ ...scope.secrets, ...seal.valuesFor(new URL(client.token_url)) }), token_url: client.token_url };
}

/** `caller` lets a request name its user, which the input could not be trusted to do. */
function scopeOf({ config }: Skill, { input, attempt: { secrets }, caller: { id, tenant } }: Call): Scope {
  return { input: input as Json, config, secrets: secrets?.values ?? {}, caller: { id, ...(tenant && { tenant }) } };
}

/** A sealed secret's placeholder gives way to its value only in a request to one of its hosts. */
function unsealed(scope: Scope, { url }: Prepared, { attempt: { secrets } }: Call): Scope {
  if (!secrets?.seal) return scope;
  return { ...scope, secrets: { ...secrets.values, ...secrets.seal.valuesFor(url(scope)) } };
}
