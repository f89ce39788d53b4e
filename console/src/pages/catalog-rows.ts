import type { SkillHealth } from '../../../src/telemetry/insight-shapes.js';
import type { CatalogEntry } from '../../../src/transports/http/console/wire.js';

/** One skill, by its current version. */
export interface Row extends CatalogEntry {
  health: SkillHealth | undefined;
  /** The share of another version that is being rolled out. */
  canary: number | undefined;
  searchText: string;
}

/** As in search, a skill with no score ranks between the sound and the failing. */
const UNSCORED = 60;

export function rowsOf(entries: CatalogEntry[], healths: SkillHealth[] = []): Row[] {
  const healthOf = new Map(healths.map((health) => [health.id, health]));
  return Array.from(Map.groupBy(entries, ({ id }) => id).values(), (versions) => {
    const entry = versions.find(({ current }) => current) ?? (versions[0] as CatalogEntry);
    const { id, name, description, owner, group, tags } = entry;
    return {
      ...entry,
      health: healthOf.get(id),
      canary: canaryShare(versions),
      searchText: [id, name, description, owner, group, ...tags].join(' ').toLowerCase(),
    };
  });
}

/** A candidate that is disabled or broken keeps its rollout, but gets none of the calls. */
export function canaryShare(versions: CatalogEntry[]): number | undefined {
  return versions.find((version) => version.rollout_percent && serves(version))?.rollout_percent;
}

export function serves({ status }: CatalogEntry): boolean {
  return status === 'ready' || status === 'deprecated';
}

export function filterRows(rows: Row[], { group, tag, owner, status }: Record<string, string>): Row[] {
  return rows.filter(
    (row) =>
      (!group || row.group === group) &&
      (!owner || row.owner === owner) &&
      (!tag || row.tags.includes(tag)) &&
      (!status || (status === 'unused' ? row.health?.unused : row.status === status)),
  );
}

/** Keeps the rows that hold every word. A skill whose id is the text comes first. */
export function searchRows(rows: Row[], text: string): Row[] {
  const wanted = text.trim().toLowerCase();
  const words = wanted.split(/\s+/);
  return rows
    .filter(({ searchText }) => words.every((word) => searchText.includes(word)))
    .sort((a, b) => Number(b.id === wanted) - Number(a.id === wanted));
}

/** The literal matches, and then the other rows that ranked search found, best first. */
export function withRanked(literal: Row[], rows: Row[], hits: { id: string }[] = []): Row[] {
  const byId = new Map(rows.map((row) => [row.id, row]));
  return [...new Set([...literal, ...hits.flatMap(({ id }) => byId.get(id) ?? [])])];
}

export function sortRows(rows: Row[], order: string | undefined): Row[] {
  const byName = (a: Row, b: Row): number => (a.id < b.id ? -1 : 1);
  const byUse = (a: Row, b: Row): number => (b.health?.week.calls ?? 0) - (a.health?.week.calls ?? 0) || byName(a, b);
  if (order === 'name') return rows.toSorted(byName);
  if (order === 'use') return rows.toSorted(byUse);
  if (order === 'worst') return rows.toSorted((a, b) => rank(a, 101) - rank(b, 101) || byUse(a, b));
  return rows.toSorted((a, b) => rank(b, UNSCORED) - rank(a, UNSCORED) || byUse(a, b));
}

/** Each value with how many skills have it. */
export function facet(rows: Row[], valuesOf: (row: Row) => string | string[] | undefined): [string, string][] {
  const groups = Map.groupBy(
    rows.flatMap((row) => valuesOf(row) ?? []),
    (value) => value,
  );
  return [...groups].sort(([a], [b]) => a.localeCompare(b)).map(([value, all]) => [value, `${value} (${all.length})`]);
}

function rank({ status, health }: Row, unscored: number): number {
  return status === 'broken' ? -1 : (health?.score ?? unscored);
}
