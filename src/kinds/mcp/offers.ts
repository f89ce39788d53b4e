import { setTimeout as sleep } from 'node:timers/promises';
import type { Call } from '../../core/call.js';
import { asSkillError, messageOf } from '../../core/errors.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import type { Skill } from '../../core/skill.js';
import { mcp } from './kind.js';
import type { McpRunner } from './mcp-runner.js';
import type { ImportedServer, ServersOptions } from './servers.js';

/** One slow server must not hold up the list of all. It goes on starting, and is in the next list. */
const LIST_PATIENCE_MS = 15_000;
const MAX_PAGES = 100;
const MAX_ENTRIES = 10_000;
const RESTARTED = { _meta: { 'skillyard/degraded': { reason: 'server_restarted' } } };

/** By the key of its entries in the result: each list's method, and the capability that promises it. */
const LISTS = {
  prompts: ['prompts/list', 'prompts'],
  resources: ['resources/list', 'resources'],
  resourceTemplates: ['resources/templates/list', 'resources'],
} as const;

export type Visitor = Pick<Call, 'caller' | 'cancellation'> & Partial<Pick<Call, 'onElicit'>>;

/**
 * The prompts and resources of servers, from the caller's own session with each. A prompt is named `PREFIX-NAME`, and
 * a resource `PREFIX+URI`, which is still a valid URI.
 */
export class Offers {
  readonly #options: ServersOptions;
  /** By a tool of the server, so that one which has nothing to list is not started for every caller. */
  readonly #capabilities = new WeakMap<Skill, string[]>();

  constructor(options: ServersOptions) {
    this.#options = options;
  }

  /** A server that fails is left out, and logged. */
  async list(servers: ImportedServer[], visitor: Visitor, key: keyof typeof LISTS): Promise<JsonObject[]> {
    const done = new AbortController();
    const late = sleep(LIST_PATIENCE_MS, undefined, done).then(() => Promise.reject(new Error('It took too long.')));
    late.catch(() => {});
    const lists = servers.map((server) =>
      Promise.race([this.#listOne(server, visitor, key), late]).catch((error: unknown) => {
        const message = `The ${LISTS[key][1]} of the server "${server.prefix}" are left out. ${messageOf(error)}`;
        this.#options.log({ level: 'warn', message });
        return [];
      }),
    );
    return (await Promise.all(lists).finally(() => done.abort())).flat();
  }

  /** Undefined where the name is under no server's prefix. */
  async getPrompt(
    servers: ImportedServer[],
    visitor: Visitor,
    name: string,
    input?: Json,
  ): Promise<JsonObject | undefined> {
    const [server] = servers
      .filter(({ prefix }) => name.startsWith(`${prefix}-`))
      .sort((a, b) => b.prefix.length - a.prefix.length);
    if (!server) return undefined;
    const params = { name: name.slice(server.prefix.length + 1), ...(input !== undefined && { arguments: input }) };
    const { description, messages, restarted } = await this.#ask(server, visitor, 'prompts/get', params);
    const prefixed = objectsIn(messages).map((message) => ({
      ...message,
      content: withPrefix(server, message.content),
    }));
    return {
      ...(typeof description === 'string' && { description }),
      messages: prefixed,
      ...(restarted === true && RESTARTED),
    };
  }

  /** Undefined where the URI is under no server's prefix. */
  async readResource(servers: ImportedServer[], visitor: Visitor, uri: string): Promise<JsonObject | undefined> {
    const server = servers.find((each) => uri.startsWith(schemeOf(each)));
    if (!server) return undefined;
    const { contents, restarted } = await this.#ask(server, visitor, 'resources/read', {
      uri: uri.slice(schemeOf(server).length),
    });
    return {
      contents: objectsIn(contents).map((part) => withPrefix(server, part)),
      ...(restarted === true && RESTARTED),
    };
  }

  async #listOne(server: ImportedServer, visitor: Visitor, key: keyof typeof LISTS): Promise<JsonObject[]> {
    const [method, capability] = LISTS[key];
    if (this.#capabilities.get(server.tools[0])?.includes(capability) === false) return [];
    const entries: JsonObject[] = [];
    const cursors = new Set<Json>();
    for (let params = {}; cursors.size < MAX_PAGES && entries.length < MAX_ENTRIES; ) {
      const { [key]: page, nextCursor: cursor } = await this.#ask(server, visitor, method, params);
      for (const entry of objectsIn(page)) entries.push(entry);
      if (!cursor || cursors.has(cursor)) break;
      cursors.add(cursor);
      params = { cursor };
    }
    return entries
      .filter(({ name }) => typeof name === 'string')
      .map((entry) => (key === 'prompts' ? { ...entry, name: `${server.prefix}-${entry.name as string}` } : entry))
      .map((entry) => withPrefix(server, entry) as JsonObject);
  }

  async #ask(server: ImportedServer, visitor: Visitor, method: string, params: JsonObject): Promise<JsonObject> {
    const { runners, secrets, countRead } = this.#options;
    const [skill] = server.tools;
    const isList = method.endsWith('/list');
    if (!isList) await countRead(visitor.caller, server);
    // A list is no use of a secret that counts toward `uses_per_hour`, as a retry is none.
    const use = { caller: visitor.caller, sessionId: undefined, attempts: isList ? 1 : 0 };
    const granted =
      skill.manifest.required_secrets.length > 0 ? (await secrets.forAttempt(skill, use)).granted : undefined;
    const runner = (await runners.load(mcp.name)) as McpRunner;
    try {
      const reply = await runner.ask(skill, { ...visitor, secrets: granted }, method, JSON.stringify(params));
      this.#capabilities.set(skill, reply.capabilities);
      const result = (granted?.maskJson(reply.result) ?? reply.result) as JsonObject;
      return { ...result, restarted: reply.restarted };
    } catch (thrown) {
      const error = asSkillError(thrown);
      throw granted?.maskError(error) ?? error;
    }
  }
}

/** A scheme may hold neither an underscore nor what a group's name may. */
function schemeOf({ prefix }: ImportedServer): string {
  return `${prefix.toLowerCase().replaceAll(/[^a-z\d-]/g, '.')}+`;
}

/** For an entry of a list, a resource's content, or a prompt's link or embedded resource. */
function withPrefix(server: ImportedServer, value: Json | undefined): Json {
  if (!isObject(value)) return value ?? null;
  const { uri, uriTemplate, resource } = value as JsonObject;
  return {
    ...(value as JsonObject),
    ...(typeof uri === 'string' && { uri: schemeOf(server) + uri }),
    ...(typeof uriTemplate === 'string' && { uriTemplate: schemeOf(server) + uriTemplate }),
    ...(isObject(resource) && { resource: withPrefix(server, resource as Json) }),
  };
}

function objectsIn(value: Json | undefined): JsonObject[] {
  return Array.isArray(value) ? (value.filter(isObject) as JsonObject[]) : [];
}
