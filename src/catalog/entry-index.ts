import { type Finding, problemIn, quote } from '../config/yaml/finding.js';
import { groupBy } from '../core/maps.js';
import { nearest } from '../core/nearest.js';
import type { Problem } from '../core/problem.js';
import { semver } from '../core/skill-ref.js';
import type { Entry } from './catalog-entry.js';
import { relate } from './relations/relate.js';

export type EntryIndex = ReadonlyMap<string, readonly Entry[]>;

/** Groups entries by id, in order of id and version, and tells each what the others mean for it. */
export function indexEntries(entries: Iterable<Entry>): EntryIndex {
  const index = groupBy([...entries].sort(byIdAndVersion), ({ id }) => id);
  for (const versions of index.values()) {
    versions.forEach((entry, at) => {
      const twin = [versions[at - 1], versions[at + 1]].find((other) => other?.version === entry.version);
      entry.relations = twin ? [duplicate(entry, twin)] : [];
    });
  }
  relate(index);
  return index;
}

export function settingsForNoSkill(ids: string[], index: EntryIndex): Finding[] {
  return ids
    .filter((id) => !index.has(id))
    .map((id, count) => {
      // Each suggestion reads every id.
      const [near] = count < 20 ? nearest(id, [...index.keys()]) : [];
      return {
        severity: 'warning',
        path: ['skills', id],
        message: `There are settings for ${quote(id)}, but no skill has that id.`,
        fix: near ? `Did you mean "${near}"?` : 'Add the skill, or remove its settings.',
        keyOnly: true,
      };
    });
}

function byIdAndVersion(a: Entry, b: Entry): number {
  if (a.id !== b.id) return a.id < b.id ? -1 : 1;
  return semver().compare(a.version, b.version) || (a.folder < b.folder ? -1 : 1);
}

function duplicate(entry: Entry, twin: Entry): Problem {
  const message = `${entry.id}@${entry.version} is also in ${twin.folder}.`;
  const fix = 'Give one of them another id or version, or remove it.';
  return problemIn(entry.file, { message, fix }, entry.read.lines.id);
}
