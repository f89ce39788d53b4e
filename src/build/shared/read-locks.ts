import { posix } from 'node:path';
import { parse } from 'yaml';
import { isObject, type JsonObject } from '../../core/json.js';
import { parsePackageFile } from '../package-file.js';

/** One locked package. */
export interface LockNode {
  name: string;
  version: string;
  fromRegistry: boolean;
  /** Its checksum and the machines that it suits, in the words of npm's lockfile. */
  facts: JsonObject;
  needs: { name: string; id: string | undefined; optional: boolean }[];
}

/** A lockfile of npm, pnpm or Yarn, in one shape. */
export interface LockGraph {
  /** `importer` is a folder, relative to the lockfile's. */
  find(importer: string, name: string, range: string): string | undefined;
  node(id: string): LockNode;
}

type Table = Record<string, JsonObject | undefined>;

export const LOCK_READERS: Record<string, (bytes: Buffer) => LockGraph> = {
  'npm-shrinkwrap.json': readNpm,
  'pnpm-lock.yaml': readPnpm,
  'package-lock.json': readNpm,
  'yarn.lock': readYarn,
};

const VERSION = /^\d+\.\d+\.\d+/;

function readNpm(bytes: Buffer): LockGraph {
  const { packages: written } = parsePackageFile(bytes);
  if (!isObject(written)) throw new Error('it has a format older than npm 7');
  const packages = written as Table;
  const find = (from: string, name: string): string | undefined => {
    const id = posix.join(from, 'node_modules', name);
    if (Object.hasOwn(packages, id)) return id;
    return from === '' || from === '.' ? undefined : find(posix.dirname(from), name);
  };
  const node = (id: string): LockNode => {
    const locked = packages[id] ?? {};
    const meta = tableOf(locked.peerDependenciesMeta);
    const peers = Object.keys(tableOf(locked.peerDependencies)).filter(
      (name) => !meta[name]?.optional && find(id, name),
    );
    const needs = needsOf(locked, (name) => find(id, name));
    for (const name of peers) needs.push({ name, id: find(id, name), optional: false });
    return {
      name: textOf(locked.name ?? id.split(/(?:^|\/)node_modules\//).at(-1)),
      version: textOf(locked.version),
      fromRegistry: !locked.link && /^https?:/.test(textOf(locked.resolved ?? 'https:')),
      facts: pick(locked, ['integrity', 'os', 'cpu', 'libc', 'hasInstallScript']),
      // A bundled package comes inside the tarball of its parent.
      needs: needs.filter((need) => !packages[need.id ?? '']?.inBundle),
    };
  };
  return { find, node };
}

function readPnpm(bytes: Buffer): LockGraph {
  const lock = tableOf(parse(new TextDecoder().decode(bytes), { uniqueKeys: false }));
  if (!(Number(lock.lockfileVersion) >= 6)) throw new Error('it has a format older than pnpm 8');
  const table = (value: unknown): Table =>
    Object.fromEntries(Object.entries(tableOf(value)).map(([id, one]) => [id.replace(/^\//, ''), one]));
  const packages = table(lock.packages);
  const snapshots = lock.snapshots ? table(lock.snapshots) : packages;
  const idOf = (name: string, version: unknown): string | undefined =>
    [`${name}@${textOf(version)}`, textOf(version).replace(/^\//, '')].find((id) => Object.hasOwn(snapshots, id));
  return {
    find(importer, name) {
      const own = lock.importers ? tableOf(tableOf(lock.importers)[importer || '.']) : lock;
      const all = tableOf({ ...own.devDependencies, ...own.optionalDependencies, ...own.dependencies });
      return idOf(name, all[name]?.version);
    },
    node(id) {
      // The peers that it was resolved with follow in brackets.
      const spec = id.replace(/\(.*/, '');
      const locked = packages[spec] ?? packages[id] ?? {};
      const at = spec.indexOf('@', 1);
      const version = spec.slice(at + 1);
      const optionalPeers = tableOf(locked.peerDependenciesMeta);
      return {
        name: spec.slice(0, at),
        version,
        fromRegistry: VERSION.test(version),
        facts: { ...pick(tableOf(locked.resolution), ['integrity']), ...pick(locked, ['os', 'cpu', 'libc']) },
        needs: needsOf(snapshots[id] ?? {}, idOf).filter(({ name }) => !optionalPeers[name]?.optional),
      };
    },
  };
}

function readYarn(bytes: Buffer): LockGraph {
  const text = new TextDecoder().decode(bytes).replaceAll('\r\n', '\n');
  // Yarn 1 writes YAML but for the colon after a key, and the quotes in a list of keys.
  const yaml = /^__metadata:/m.test(text)
    ? text
    : text
        .replace(/^([^\s#].*):$/gm, (_, keys: string) => `? "${keys.replaceAll('"', '')}"\n:`)
        .replace(/^( +\S+) (?=\S)/gm, '$1: ');
  const entries = tableOf(parse(yaml, { schema: 'failsafe', uniqueKeys: false }));
  const ids = new Map(Object.keys(entries).flatMap((id) => id.split(', ').map((key) => [key, id])));
  const idOf = (name: string, range: unknown): string | undefined => {
    const exact = ids.get(`${name}@${textOf(range)}`) ?? ids.get(`${name}@npm:${textOf(range)}`);
    if (exact !== undefined) return exact;
    // Under "resolutions", the range that was asked for is not recorded.
    const [only, other] = Object.keys(entries).filter((id) => id.startsWith(`${name}@`));
    return other === undefined ? only : undefined;
  };
  return {
    find: (_, name, range) => idOf(name, range),
    node(id) {
      const locked = entries[id] ?? {};
      const source = textOf(locked.resolution ?? id.split(', ')[0]);
      const [, name = '', protocol] = /^(?:.+@npm:(?=@?[^@]+@))?(@?[^@]+)@(\w+:)?/.exec(source) ?? [];
      const meta = tableOf(locked.dependenciesMeta);
      const conditions = textOf(locked.conditions ?? '').matchAll(/\b(os|cpu|libc)=(\w+)/g);
      const needs = needsOf(locked, idOf).map((need) => ({
        ...need,
        optional: need.optional || meta[need.name]?.optional !== undefined,
      }));
      return {
        name,
        version: textOf(locked.version),
        fromRegistry: (protocol ?? 'npm:') === 'npm:' && !/codeload\.|^git/.test(textOf(locked.resolved)),
        facts: {
          ...pick(locked, ['integrity']),
          ...Object.fromEntries(Array.from(conditions, ([, k, v]) => [k, [v]])),
        },
        needs,
      };
    },
  };
}

function needsOf(locked: JsonObject, idOf: (name: string, range: unknown) => string | undefined): LockNode['needs'] {
  const optional = tableOf(locked.optionalDependencies);
  return Object.entries({ ...tableOf(locked.dependencies), ...optional }).map(([name, range]) => ({
    name,
    id: idOf(name, range),
    optional: Object.hasOwn(optional, name),
  }));
}

function tableOf(value: unknown): Table {
  return isObject(value) ? (value as Table) : {};
}

function pick(from: object, keys: string[]): JsonObject {
  return Object.fromEntries(Object.entries(from).filter(([key]) => keys.includes(key)));
}

function textOf(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}
