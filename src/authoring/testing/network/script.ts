import type { IncomingHttpHeaders } from 'node:http';
import type { Files } from '../../../build/source.js';
import type { CannedCall, CannedReply, WrittenExample } from '../../../catalog/manifest/example-schema.js';
import { canonicalHost, formatHost } from '../../../config/host-pattern.js';
import type { Json } from '../../../core/json.js';
import { parseRef } from '../../../core/skill-ref.js';
import { LOCALHOST_ADDRESSES } from '../../../egress/allowlist.js';
import { portOf } from '../../../kinds/http/template/url.js';
import { clip } from '../../../schema/values.js';
import { includes, shown } from '../compare.js';

export interface Request {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
}

const MAX_MISSES = 5;

/** The mock replies of one test case, and how they were used. */
export class Script {
  /** The skill's own, which a reply may name. */
  readonly files: Files;
  /** What was asked for and had no answer, in words. */
  readonly misses = new Set<string>();
  /** Something got an answer that was meant for another request. */
  improvised = false;
  onMiss: (() => void) | undefined;
  readonly #replies: CannedReply[];
  readonly #calls: CannedCall[];
  readonly #lenient: boolean;
  readonly #used = new Set<CannedReply | CannedCall>();

  constructor({ http = [], dependencies = [] }: Partial<WrittenExample>, files: Files, lenient = false) {
    this.files = files;
    this.#replies = http;
    this.#calls = dependencies;
    this.#lenient = lenient;
  }

  /** What was canned and never asked for, in words. */
  get leftovers(): string[] {
    const unused = (canned: CannedReply | CannedCall): boolean => !this.#used.has(canned);
    return [
      ...this.#replies.filter(unused).map(({ url }) => `The canned reply for ${url} was never asked for.`),
      ...this.#calls.filter(unused).map(({ skill }) => `A canned answer of "${skill}" was never asked for.`),
    ];
  }

  knows(endpoint: string): boolean {
    return this.#at(endpoint).length > 0;
  }

  refuses(endpoint: string): boolean {
    const next = this.#next(this.#at(endpoint));
    if (next?.fault === 'refused') this.#used.add(next);
    return next?.fault === 'refused';
  }

  replyTo(request: Request): CannedReply | undefined {
    const { method, url } = request;
    const near = this.#at(endpointOf(url)).filter(({ fault }) => fault !== 'refused');
    const addressed = near.filter((reply) => isAddressed(reply, request));
    const matching = addressed.filter((reply) => objectionTo(reply, request) === undefined);
    const reply = this.#take(matching, addressed.length > 0 ? addressed : near);
    if (reply) return reply;
    const why = addressed[0] ? `: ${objectionTo(addressed[0], request)}.` : '. Add one under the example\'s "http".';
    return this.miss(`No canned reply matches ${method} ${clip(url.href, 500)}${why}`);
  }

  answerTo(id: string, input: Json): CannedCall | undefined {
    const near = this.#calls.filter(({ skill }) => parseRef(skill).id === id);
    const matching = near.filter((call) => includes(input, call.input ?? {}));
    const advice = 'Add one under the example\'s "dependencies".';
    return (
      this.#take(matching, near) ??
      this.miss(`No canned answer of "${id}" matches the input ${shown(input)}. ${advice}`)
    );
  }

  miss(words: string): undefined {
    if (this.misses.size < MAX_MISSES) this.misses.add(words);
    this.onMiss?.();
  }

  #take<Canned extends CannedReply | CannedCall>(matching: Canned[], near: Canned[]): Canned | undefined {
    const taken = this.#next(matching.length === 0 && this.#lenient ? near : matching);
    if (taken) this.#used.add(taken);
    if (taken && matching.length === 0) this.improvised = true;
    return taken;
  }

  #next<Canned extends CannedReply | CannedCall>(candidates: Canned[]): Canned | undefined {
    return candidates.find((canned) => !this.#used.has(canned)) ?? candidates.at(-1);
  }

  #at(endpoint: string): CannedReply[] {
    return this.#replies.filter(({ url }) => endpointOf(new URL(url)) === endpoint);
  }
}

export function placeOf(url: URL): { host: string; port: number } {
  return { host: canonicalHost(url.hostname) ?? url.hostname, port: portOf(url) };
}

/** A client may connect to `localhost` by either of its addresses. */
export function endpointAt(host: string, port: number): string {
  return formatHost(LOCALHOST_ADDRESSES.includes(host) ? 'localhost' : host, port);
}

function endpointOf(url: URL): string {
  const { host, port } = placeOf(url);
  return endpointAt(host, port);
}

function isAddressed(reply: CannedReply, { method, url }: Request): boolean {
  const canned = new URL(reply.url);
  const [wanted, asked] = [segmentsOf(canned), segmentsOf(url)];
  return (
    canned.protocol === url.protocol &&
    (reply.method?.toUpperCase() ?? method) === method &&
    wanted.length === asked.length &&
    wanted.every((segment, at) => segment === '*' || segment === asked[at])
  );
}

/** Clients differ in which characters they escape. */
function segmentsOf({ pathname }: URL): string[] {
  const unescape = (_: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  return pathname.split('/').map((segment) => segment.replace(/%([\da-f]{2})/gi, unescape));
}

function objectionTo({ url, when = {} }: CannedReply, request: Request): string | undefined {
  for (const [name, value] of new URL(url).searchParams) {
    if (!request.url.searchParams.getAll(name).includes(value)) return `its query should hold ${name}=${value}`;
  }
  for (const [name, value] of Object.entries(when.headers ?? {})) {
    const sent = request.headers[name.toLowerCase()];
    if (sent !== value) return `its ${name} header should be ${shown(value)}, but is ${shown(sent)}`;
  }
  if (when.body !== undefined && !request.body.includes(when.body))
    return `its body should hold ${shown(when.body)}, but is ${shown(request.body)}`;
  if (when.json !== undefined && !includes(jsonOf(request.body), when.json))
    return `its JSON should hold ${shown(when.json)}, but is ${shown(jsonOf(request.body))}`;
  return undefined;
}

export function jsonOf(text: string): Json | undefined {
  try {
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}
