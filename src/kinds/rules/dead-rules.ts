import type { Path, SchemaProblem } from '../../schema/keywords.js';
import type { Shape } from '../../schema/shape.js';
import { canonical } from '../../schema/values.js';
import { type Region, Regions } from './regions.js';
import type { RuleTable } from './rule-table.js';

const MAX_NAMED = 5;

/** Warns of each rule that provably never applies. It says nothing where it cannot tell. `base` is the table's path. */
export function findDeadRules({ match, table }: RuleTable, input: Shape, base: Path): SchemaProblem[] {
  const found: SchemaProblem[] = [];
  const warn = (at: number, message: string, fix: string): void =>
    void found.push({ severity: 'warning', path: [...base, at], message, fix });
  const regions = new Regions(
    input,
    table.map(({ when }) => when),
  );
  // These come first, so that a table too large to compare in full still has each rule checked by itself.
  const reach = table.map(({ when }) => regions.valid(regions.of(when, 'over')));
  const earlier: [at: number, taken: Region][] = [];
  const firstWith = new Map<string, number>();

  for (const [at, { when }] of table.entries()) {
    const own = reach[at] as Region[];
    if (own.length === 0) {
      warn(at, `Rule ${at + 1} never applies: no valid input meets all of its conditions.`, 'Correct one of them.');
      continue;
    }
    if (match === 'all') continue;
    const text = canonical(when);
    const twin = firstWith.get(text);
    const takers = twin === undefined ? takersOf(own, earlier, regions) : [twin];
    if (takers) {
      const message = `Rule ${at + 1} never applies: every input that it matches goes to ${nameRules(takers)} first.`;
      warn(at, message, 'Move it up, change its conditions, or remove it.');
    } else if (Object.keys(when).length === 0 && at < table.length - 1) {
      warn(at, 'This rule has no condition, so the ones after it never apply.', 'Give it one, or put it last.');
      break;
    } else {
      firstWith.set(text, at);
      for (const taken of regions.of(when, 'under')) earlier.push([at, taken]);
    }
  }
  return found;
}

/** The earlier rules that between them take all of these inputs, if they do. */
function takersOf(own: Region[], earlier: [number, Region][], regions: Regions): number[] | undefined {
  const takers = new Set<number>();
  let left = own;
  for (const [at, taken] of earlier) {
    if (regions.exhausted) return undefined;
    const rest = regions.without(left, taken);
    if (rest !== left) takers.add(at);
    if (rest.length === 0) return regions.without(own, taken).length === 0 ? [at] : [...takers];
    left = rest;
  }
  return undefined;
}

function nameRules(places: number[]): string {
  const numbers = places.slice(0, MAX_NAMED).map((at) => String(at + 1));
  const last = places.length > MAX_NAMED ? 'another' : numbers.pop();
  return numbers.length > 0 ? `rule ${numbers.join(', ')} or ${last}` : `rule ${last}`;
}
