import { append } from '../../core/maps.js';
import { parseRef, semver } from '../../core/skill-ref.js';
import type { Entry } from '../catalog-entry.js';

/** The declared dependencies of a catalog, in both directions. Each distinct reference is resolved once. */
export class Dependencies {
  readonly #reached = new Map<string, readonly Entry[]>();
  readonly #dependants = new Map<string, Entry[]>();
  readonly #refsTo = new Map<Entry, string[]>();
  readonly #fallingBackOn = new Map<string, Entry[]>();

  constructor(index: ReadonlyMap<string, readonly Entry[]>) {
    for (const entry of [...index.values()].flat()) {
      const { dependencies = [], fallback_skill_id: fallback } = entry.read.manifest ?? {};
      if (fallback) append(this.#fallingBackOn, fallback, entry);
      for (const ref of dependencies) append(this.#dependants, ref, entry);
    }
    for (const ref of this.#dependants.keys()) {
      const { id, range } = parseRef(ref);
      const versions = (index.get(id) ?? []).filter(
        ({ version }) => range === undefined || version === range || semver().satisfies(version, range),
      );
      this.#reached.set(ref, versions);
      for (const entry of versions) append(this.#refsTo, entry, ref);
    }
  }

  /** Every version that a call to `ref` may reach, in ascending order. */
  reachedBy(ref: string): readonly Entry[] {
    return this.#reached.get(ref) ?? [];
  }

  /** The skills that may call one of `sources`, at any depth or through a fallback, each with the way that it does so. */
  leadingTo(sources: readonly Entry[]): Map<Entry, string> {
    const leading = new Map<Entry, string>();
    const found = new Set(this.#dependants.size > 0 ? sources : []);
    const followed = new Set<string>();
    for (const entry of found) {
      const called = [entry, ...(this.#fallingBackOn.get(entry.id) ?? [])];
      for (const ref of called.flatMap((each) => this.#refsTo.get(each) ?? [])) {
        if (followed.has(ref)) continue;
        followed.add(ref);
        for (const dependant of this.#dependants.get(ref) ?? []) {
          if (!leading.has(dependant)) leading.set(dependant, ref);
          found.add(dependant);
        }
      }
    }
    return leading;
  }

  /** Ids that lead to each other get the same group. It takes two passes without recursion, as in Kosaraju's method. */
  groups(): Map<string, string> {
    const needs = new Map<string, string[]>();
    const neededBy = new Map<string, string[]>();
    for (const [ref, dependants] of this.#dependants) {
      const needed = parseRef(ref).id;
      for (const { id } of dependants) {
        append(needs, id, needed);
        append(neededBy, needed, id);
      }
    }
    const groups = new Map<string, string>();
    for (const root of finishingOrder(needs).reverse()) {
      const members = [root];
      for (const id of members) {
        if (groups.has(id)) continue;
        groups.set(id, root);
        for (const other of neededBy.get(id) ?? []) members.push(other);
      }
    }
    return groups;
  }
}

function finishingOrder(edges: ReadonlyMap<string, string[]>): string[] {
  const finished: string[] = [];
  const seen = new Set<string>();
  const stack: { id?: string; rest: Iterator<string> }[] = [{ rest: edges.keys() }];
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const next = top.rest.next();
    if (next.done) {
      stack.pop();
      if (top.id !== undefined) finished.push(top.id);
    } else if (!seen.has(next.value)) {
      seen.add(next.value);
      stack.push({ id: next.value, rest: (edges.get(next.value) ?? []).values() });
    }
  }
  return finished;
}
