import { posix } from 'node:path';
import type { Files } from '../../build/source.js';
import type { WrittenExample } from '../../catalog/manifest/example-schema.js';
import { isObject, type JsonObject, type Json } from '../../core/json.js';
import { MANIFEST, SKILLS } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import { parseRef, semver } from '../../core/skill-ref.js';
import { typedChild } from '../../core/typed-text.js';
import { Allowlist } from '../../egress/allowlist.js';
import { kindOf } from '../../kinds/kinds.js';
import { STAND_IN_HOST } from './network/canned-network.js';
import { placeOf } from './network/script.js';
import type { Subject } from './subjects.js';

export interface TestScope {
  subject: Subject;
  /** The project's skills that it may reach. Without a project, every dependency is a stand-in. */
  others: Subject[] | undefined;
}

/** The skills of one throw-away project. */
export interface Fixture {
  /** The files of each folder, its manifest among them. */
  folders: Map<string, Files>;
  /** Those that run for real. */
  real: Manifest[];
  /** By skill and name, what each folder that the skill asks for holds at the start. */
  granted?: Record<string, Record<string, Files>>;
}

/** How long an injected timeout takes. It leaves a process the time to send its first request. */
const FAULT_MS = 1000;

/** The skill, and all that it may reach under this example. With `asWritten`, problems name the author's lines. */
export function fixtureFor(
  { subject, others }: TestScope,
  example: Partial<WrittenExample>,
  asWritten = false,
): Fixture {
  const fixture: Fixture = { folders: new Map(), real: [] };
  const standIn = (id: string, version: string, real: Manifest | undefined): void =>
    void fixture.folders.set(`${SKILLS}/stand-in ${id}@${version}`, standInFor(id, version, real, example));
  const canned = new Set(example.dependencies?.map(({ skill }) => parseRef(skill).id));
  const reached = new Set([subject]);
  for (const each of reached) {
    const { folder, manifest, files, text } = each;
    fixture.real.push(manifest);
    for (const name of Object.keys(manifest.filesystem.folders ?? {})) {
      const source = each === subject ? example.folders?.[name] : undefined;
      ((fixture.granted ??= {})[manifest.id] ??= {})[name] =
        source === undefined ? new Map() : filesUnder(files, source);
    }
    const rewritten = asWritten || !text ? text : asTypedFile(underTest(each, example), each);
    fixture.folders.set(folder, rewritten ? new Map(files).set(MANIFEST, rewritten) : files);
    for (const ref of neededBy(manifest)) {
      const { id, range = '*' } = parseRef(ref);
      const versions = others?.filter((other) => other.manifest.id === id) ?? [];
      if (id === subject.manifest.id) continue;
      if (versions.length === 0 && (canned.has(id) || (!others && manifest.dependencies.includes(ref))))
        standIn(id, semver().minVersion(range)?.version ?? '0.0.0', undefined);
      for (const other of versions) {
        if (canned.has(id)) standIn(id, other.manifest.version, other.manifest);
        else reached.add(other);
      }
    }
  }
  return fixture;
}

export function neededBy({ dependencies, fallback_skill_id: fallback }: Manifest): string[] {
  return fallback === undefined ? dependencies : [...dependencies, fallback];
}

export function filesUnder(files: Files, folder: string): Files {
  const prefix = posix.join('/', folder, '/').slice(1);
  return new Map(
    [...files].flatMap(([path, bytes]) => (path.startsWith(prefix) ? [[path.slice(prefix.length), bytes]] : [])),
  );
}

export function asFile(manifest: object): Buffer {
  return Buffer.from(JSON.stringify(manifest));
}

/** As `asFile`, but the keys that a test leaves alone keep their spelling, so that `3.10` does not turn into 3.1. */
function asTypedFile(manifest: object, { written, typed }: Subject): Buffer {
  const kept = Object.entries(manifest).filter(([key, value]) => value === written[key]);
  return Buffer.from(spell(manifest, Object.fromEntries(kept.map(([key]) => [key, typedChild(typed, key)]))));
}

function spell(value: unknown, typed: Json): string {
  if (typed === null || typeof value === 'string') return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map((item, at) => spell(item, typedChild(typed, at))).join(', ')}]`;
  if (!isObject(value)) return typeof typed === 'string' ? typed : JSON.stringify(value);
  const fields = Object.entries(value).filter(([, inner]) => inner !== undefined);
  return `{${fields.map(([key, inner]) => `${JSON.stringify(key)}: ${spell(inner, typedChild(typed, key))}`).join(', ')}}`;
}

/** Leaves out what would make a test wait, or let one case decide the next. */
function underTest({ written, manifest }: Subject, { http = [] }: Partial<WrittenExample>): object {
  const { calls_per_minute: _, ...limits } = (written.limits ?? {}) as JsonObject;
  const network = manifest.network_policy;
  const allowlist = new Allowlist(network.allowed_hosts);
  const silent = http.filter(({ fault }) => fault === 'timeout').map(({ url }) => placeOf(new URL(url)));
  const share = FAULT_MS / Math.min(manifest.timeout_ms, network.timeout_ms);
  const shorten = share < 1 && silent.some(({ host, port }) => allowlist.listing(host, port));
  return {
    ...written,
    version: manifest.version,
    ...(written.limits !== undefined && { limits }),
    approval_required: undefined,
    triggers: undefined,
    ...(kindOf(manifest).traits.retried ? { retry_policy: { ...manifest.retry_policy, initial_delay_ms: 0 } } : {}),
    circuit_breaker: { min_calls: 1_000_000 },
    ...(shorten && {
      timeout_ms: Math.round(manifest.timeout_ms * share),
      network_policy: { ...network, timeout_ms: Math.round(network.timeout_ms * share) },
    }),
  };
}

/** A real skill with the contract of the one that it replaces. It asks the host what to answer. */
function standInFor(id: string, version: string, real: Manifest | undefined, example: Partial<WrittenExample>): Files {
  const timesOut = example.dependencies?.some(({ skill, error }) => parseRef(skill).id === id && error === 'TIMEOUT');
  const manifest = {
    id,
    version,
    description: `Stands in for ${id}.`,
    input_schema: real?.input_schema,
    output_schema: real?.output_schema,
    side_effect: real?.side_effect ?? false,
    timeout_ms: timesOut ? FAULT_MS : undefined,
    retry_policy: { max_attempts: 1 },
    circuit_breaker: { min_calls: 1_000_000 },
    network_policy: { allowed_hosts: [STAND_IN_HOST] },
  };
  const code = `const { request } = require('node:http');
const { once } = require('node:events');
const { text } = require('node:stream/consumers');
module.exports = async (input, { signal }) => {
  const asking = request('http://${STAND_IN_HOST}/${id}', { method: 'POST' }).end(JSON.stringify(input));
  const reply = await text((await once(asking, 'response'))[0]);
  const { output, error, message } = reply ? JSON.parse(reply) : { error: 'NONE', message: 'No answer is canned.' };
  if (error === undefined) return output;
  if (error === 'TIMEOUT' && !signal.aborted) await once(signal, 'abort');
  const effect = error === 'INVALID_INPUT' ? 'none' : undefined;
  throw Object.assign(new Error(message ?? 'A canned failure.'), { code: error, effect });
};
`;
  return new Map([
    [MANIFEST, asFile(manifest)],
    ['index.cjs', Buffer.from(code)],
  ]);
}
