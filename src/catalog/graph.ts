import type { Caller } from '../core/caller.js';
import { append, groupBy } from '../core/maps.js';
import type { Skill } from '../core/skill.js';
import { parseRef } from '../core/skill-ref.js';
import type { Catalog } from './catalog.js';
import type { SkillResolver } from './skill-resolver.js';

/** `from` needs `to`: it calls it, falls back on it, or is started by its event. Both are `id@version`. */
export interface Edge {
  from: string;
  to: string;
  kind: 'dependency' | 'step' | 'fallback' | 'event';
  /** The step's id, or the event's name. */
  label?: string;
}

export interface SkillGraph {
  skill: string;
  /** At any depth, the nearest first. */
  needs: Edge[];
  needed_by: Edge[];
}

/** The dependency graph of skills, with each reference resolved as a call by this caller would be. */
export class Graphs {
  readonly #parts: { catalog: Catalog; resolver: SkillResolver };

  constructor(parts: { catalog: Catalog; resolver: SkillResolver }) {
    this.#parts = parts;
  }

  /** What the caller may not see is left out, with all that lies behind it. Throws `SKILL_NOT_FOUND`. */
  of(caller: Caller, ref: string): SkillGraph {
    const skill = nodeOf(this.#parts.resolver.entry(caller, parseRef(ref)));
    const edges = this.#edges(caller);
    return { skill, needs: follow(skill, edges, 'from', 'to'), needed_by: follow(skill, edges, 'to', 'from') };
  }

  #edges(caller: Caller): Edge[] {
    const { catalog, resolver } = this.#parts;
    const listed = new Map(resolver.list(caller).map((listing) => [listing.folder, listing]));
    const ids = new Set(Array.from(listed.values(), ({ id }) => id));
    const entries = catalog.entries().filter(({ folder }) => listed.has(folder));
    const skills = entries.flatMap(({ skill }) => skill ?? []);
    const emitters = new Map<string, Skill[]>();
    for (const skill of skills) for (const event of skill.manifest.emits) append(emitters, event, skill);

    return entries.flatMap(({ skill, kind: { steps } = {} }) => {
      if (!skill) return [];
      const { dependencies, fallback_skill_id: fallback, triggers } = skill.manifest;
      const edge = (to: Skill, kind: Edge['kind'], label?: string): Edge => ({
        from: nodeOf(skill),
        to: nodeOf(to),
        kind,
        ...(label && { label }),
      });
      const calling = (ref: string | undefined, kind: Edge['kind'], label?: string): Edge[] => {
        // A name that is not found costs a search for near ones.
        const other = ref !== undefined && ids.has(parseRef(ref).id) ? resolver.find(caller, ref) : undefined;
        return other ? [edge(other, kind, label)] : [];
      };
      // Only the current version is started by events.
      const events = listed.get(skill.folder)?.current ? triggers.filter((trigger) => 'event' in trigger) : [];
      return [
        ...(steps?.list(skill.manifest).flatMap((step) => calling(step.skill, 'step', step.label)) ??
          dependencies.flatMap((ref) => calling(ref, 'dependency'))),
        ...calling(fallback, 'fallback'),
        ...events.flatMap(({ event }) => (emitters.get(event) ?? []).map((other) => edge(other, 'event', event))),
      ];
    });
  }
}

function nodeOf({ id, version }: Pick<Skill, 'id' | 'version'>): string {
  return `${id}@${version}`;
}

function follow(start: string, edges: Edge[], near: 'from' | 'to', far: 'from' | 'to'): Edge[] {
  const leaving = groupBy(edges, (edge) => edge[near]);
  const reached = new Set([start]);
  for (const node of reached) for (const edge of leaving.get(node) ?? []) reached.add(edge[far]);
  return [...reached].flatMap((node) => leaving.get(node) ?? []);
}
