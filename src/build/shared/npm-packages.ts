import { basename, dirname, join, relative, sep } from 'node:path';
import satisfies from 'semver/functions/satisfies.js';
import validRange from 'semver/ranges/valid.js';
import { quote } from '../../config/yaml/finding.js';
import type { JsonObject } from '../../core/json.js';
import { digestOf } from '../../store/digest.js';
import { Refusal } from './boundary.js';
import { type Disk, foldersUp } from './disk.js';
import { packageIn, unreadable } from './members.js';
import { LOCK_READERS, type LockGraph, type LockNode } from './read-locks.js';
import type { Declared } from './resolve-import.js';
import type { Remember } from './scan-imports.js';

/** A package that some code imports. */
export interface Wanted {
  /** Exact where it is locked. */
  range: string;
  /** It and all that it needs, by id, itself first. Absent where no lockfile covers it. */
  nodes?: [string, LockNode][];
}

const MAX_NESTING = 30;
const INSTALL = 'Run your package manager\'s "install" in the workspace.';

/** Throws a `Refusal`. */
export function lockPackage(disk: Disk, declared: Declared, remember: Remember): Promise<Wanted> {
  const { name, range, folder } = declared;
  const file = disk.once(`lockfile ${folder}`, (disk) =>
    foldersUp(folder, disk.root)
      .flatMap((above) => Object.keys(LOCK_READERS).map((lockfile) => join(above, lockfile)))
      .find((one) => disk.isFile(one)),
  );
  if (file === undefined) return Promise.resolve({ range });
  const importer = relative(dirname(file), folder).replaceAll(sep, '/');
  const { overrides, resolutions, pnpm } = packageIn(disk, dirname(file)) ?? {};
  const overridden = JSON.stringify([overrides, resolutions, pnpm]).includes(JSON.stringify(name));
  const content = disk.once(`digest ${file}`, (disk) => digestOf([disk.read(file)]));
  return remember(digestOf([content, importer, name, range, String(overridden)]), () => {
    const graph = graphOf(disk, file);
    const stale = new Refusal(`is not locked in ${relative(disk.root, file)} as it is declared`, INSTALL);
    const id = graph.find(importer, name, range);
    if (id === undefined) throw stale;
    const top = graph.node(id);
    const nodes = new Map([[id, top]]);
    for (const node of nodes.values()) {
      if (!node.fromRegistry) {
        const fix = 'Use a version from an npm registry, or move the code into the workspace.';
        throw new Refusal(`needs ${quote(node.name)}, which does not come from an npm registry`, fix);
      }
      for (const need of node.needs) {
        if (need.id === undefined && !need.optional) throw stale;
        if (need.id !== undefined && !nodes.has(need.id)) nodes.set(need.id, graph.node(need.id));
      }
    }
    if (!overridden && validRange(range) && !satisfies(top.version, range, { includePrerelease: true })) throw stale;
    return { range: rangeOf(name, top), nodes: [...nodes] };
  });
}

/** Lays the packages out as npm would, in a lockfile that holds nothing else. Undefined unless all are locked. */
export function lockfileOf(wanted: Map<string, Wanted>): JsonObject | undefined {
  const placed = new Map<string, { node: LockNode; graph: Map<string, LockNode>; needs: [string, boolean][] }>();
  for (const [name, { nodes }] of wanted) {
    if (!nodes?.[0]) return undefined;
    placed.set(`node_modules/${name}`, { node: nodes[0][1], graph: new Map(nodes), needs: [] });
  }
  const required = new Set(placed.keys());
  const packages: Record<string, JsonObject> = {};
  for (const [path, { node, graph, needs }] of placed) {
    const locked: JsonObject = { version: node.version, ...node.facts };
    if (!path.endsWith(`node_modules/${node.name}`)) locked.name = node.name;
    const above = path
      .split('/node_modules/')
      .map((_, at, all) => all.slice(0, all.length - at).join('/node_modules/'));
    if (above.length > MAX_NESTING) throw new Refusal('has dependencies that nest without end', INSTALL);
    for (const { name, id, optional } of node.needs) {
      const needed = graph.get(id ?? '');
      if (!needed) continue;
      const top = `node_modules/${name}`;
      let place = [...above.map((one) => `${one}/${top}`), top].find((one) => placed.has(one)) ?? top;
      const there = placed.get(place)?.node;
      if (there && rangeOf(name, there) !== rangeOf(name, needed)) place = `${path}/${top}`;
      if (!placed.has(place)) placed.set(place, { node: needed, graph, needs: [] });
      needs.push([place, optional]);
      // Each need is pinned, so that overrides and peers hold as the workspace resolved them.
      const key = optional ? 'optionalDependencies' : 'dependencies';
      locked[key] = { ...(locked[key] as JsonObject), [name]: rangeOf(name, needed) };
    }
    packages[path] = locked;
  }
  for (const path of required)
    for (const [place, optional] of placed.get(path)?.needs ?? []) if (!optional) required.add(place);
  for (const [path, locked] of Object.entries(packages)) if (!required.has(path)) locked.optional = true;
  return { lockfileVersion: 3, requires: true, packages };
}

function rangeOf(installedAs: string, { name, version }: LockNode): string {
  return name === installedAs ? version : `npm:${name}@${version}`;
}

function graphOf(disk: Disk, file: string): LockGraph {
  return disk.once(`graph ${file}`, (disk) => {
    try {
      return (LOCK_READERS[basename(file)] as (bytes: Buffer) => LockGraph)(disk.read(file));
    } catch (error) {
      throw unreadable(disk, file, error, INSTALL);
    }
  });
}
