import { type Finding, problemIn, quote } from '../../config/yaml/finding.js';
import type { Manifest } from '../../core/manifest.js';
import { nearest } from '../../core/nearest.js';
import { parseRef } from '../../core/skill-ref.js';
import type { Entry } from '../catalog-entry.js';
import { lineAt } from '../manifest/places.js';
import { Dependencies } from './dependencies.js';
import { deriveFromSteps } from './derive-from-steps.js';

type Index = ReadonlyMap<string, readonly Entry[]>;
type Placed = Omit<Finding, 'path'> & { line: number | undefined };

/** Each suggestion reads every id. */
const MAX_SUGGESTIONS = 20;

/** Adds to each entry what the other skills mean for it: its problems, and a workflow's side effects. */
export function relate(index: Index): void {
  const entries = [...index.values()].flat();
  const dependencies = new Dependencies(index);
  const changing = entries.filter(({ read }) => read.manifest && changes(read.manifest));
  const effects = dependencies.leadingTo(changing);
  if (entries.some(({ checkSteps }) => checkSteps)) {
    // A manifest that cannot be read just now may well have effects.
    const possible = dependencies.leadingTo([...changing, ...entries.filter(({ read }) => !read.manifest)]);
    deriveFromSteps(entries, dependencies, (entry) => possible.has(entry));
  }

  const groups = dependencies.groups();
  const emitted = new Set(entries.flatMap(({ read }) => read.manifest?.emits ?? []));
  let suggestions = 0;
  const suggest = (word: string, known: Iterable<string>, except?: string): string | undefined => {
    const [near] = suggestions++ < MAX_SUGGESTIONS ? nearest(word, known, 2).filter((name) => name !== except) : [];
    return near && `Did you mean "${near}"?`;
  };

  function* ofDependencies(entry: Entry, manifest: Manifest): Generator<Placed> {
    const { lines, places } = entry.read;
    for (const ref of manifest.dependencies) {
      const { id } = parseRef(ref);
      const placed = places && Object.hasOwn(places.dependencies, ref);
      const line = placed ? places.dependencies[ref] : (lines.dependencies ?? lineAt(places, []));
      const versions = index.get(id);
      if (!versions) {
        const fix = suggest(id, index.keys(), manifest.id) ?? 'Add that skill, or correct the id.';
        yield { line, message: `It needs the skill ${quote(id)}, which does not exist.`, fix };
      } else if (dependencies.reachedBy(ref).length === 0) {
        const message = `It needs ${ref}, but "${id}" has only ${versions.map(({ version }) => version).join(', ')}.`;
        yield { line, message, fix: 'Add such a version, or change the range.' };
      } else if (groups.get(id) === groups.get(entry.id)) {
        const way = id === entry.id ? 'It depends on itself' : `"${id}" leads back to "${entry.id}"`;
        const message = `${way}, and a call that goes all the way round fails with DEPENDENCY_CYCLE.`;
        yield { severity: 'warning', line, message, fix: 'Remove one dependency of the cycle.' };
      }
    }
    const through = effects.get(entry);
    if (through && !manifest.side_effect && 'side_effect' in lines) {
      const message = `"side_effect: false" is untrue: a call to ${through} may have side effects or emit events.`;
      yield { line: lines.side_effect, message, fix: 'Remove "side_effect", or do without that skill.' };
    }
  }

  function* ofFallback({ read }: Entry, manifest: Manifest): Generator<Placed> {
    const id = manifest.fallback_skill_id;
    if (id === undefined || id === manifest.id) return;
    const warning = { severity: 'warning', line: read.lines.fallback_skill_id } as const;
    const others = index.get(id)?.flatMap((other) => other.manifest ?? []);
    if (!others) {
      yield { ...warning, message: `The fallback "${id}" does not exist.`, fix: 'Add that skill, or correct the id.' };
    } else if (others.some((other) => other.approval_required)) {
      const message = `The fallback "${id}" needs approval, so it can never stand in.`;
      yield { ...warning, message, fix: 'Name another skill, or remove the fallback.' };
    } else if (!manifest.side_effect && others.some((other) => other.side_effect)) {
      const message = `This skill has no side effects, but its fallback "${id}" has, so it is not offered as read-only.`;
      yield { ...warning, message, fix: `Write "side_effect: false" in "${id}" if that is true of it.` };
    }
  }

  function* ofTriggers({ read }: Entry, manifest: Manifest): Generator<Placed> {
    for (const [at, trigger] of manifest.triggers.entries()) {
      if (!('event' in trigger) || emitted.has(trigger.event)) continue;
      yield {
        severity: 'warning',
        line: lineAt(read.places, ['triggers', at]),
        message: `No skill emits ${quote(trigger.event)}.`,
        fix: suggest(trigger.event, emitted) ?? 'List it under "emits" in the skill that sends it.',
      };
    }
  }

  for (const entry of entries) {
    const { manifest } = entry;
    if (!manifest) continue;
    for (const check of [ofDependencies, ofFallback, ofTriggers]) {
      for (const found of check(entry, manifest)) entry.relations.push(problemIn(entry.file, found, found.line));
    }
    if (entry.derived) entry.relations.push(...entry.derived.problems);
  }
}

/** An event counts, since a caller that is retried would send it twice. */
function changes({ side_effect, emits }: Manifest): boolean {
  return side_effect || emits.length > 0;
}
