import type { Problem } from '../core/problem.js';
import type { Skill } from '../core/skill.js';
import { inSlices } from './pacing.js';
import { termsOf } from './terms.js';

/** Words that fit any skill. */
const FILLER: ReadonlySet<string> = new Set(
  termsOf(`skill tool function helper utility plugin api service thing stuff data info information various misc
    miscellaneous general generic simple basic useful use handle process manage perform provide run execute get return
    work task operation action input output result request description goes todo tbd fixme placeholder
    工具 技能 功能 处理 数据 信息 相关 各种 一些 用于 操作 执行 通用 描述 待定`),
);
const READ_CHARACTERS = 2000;
/** The share of their words that two descriptions must have in common. */
const ALIKE = 0.75;
/** A skill is compared with a bounded number of others: those that share its rarest words. */
const RARE_TERMS = 8;
const NEIGHBOURS_PER_TERM = 8;

interface Described {
  skill: Skill;
  terms: Set<string>;
  idTerms: Set<string>;
}

/** Warns of each of `skills` whose description says nothing, or much the same as another's. */
export async function descriptionWarnings(skills: readonly Skill[], others: readonly Skill[]): Promise<Problem[]> {
  const problems: Problem[] = [];
  const checked = new Set(skills);
  const clear: Described[] = [];
  const counts = new Map<string, number>();
  // The checked ones come last, since each is compared with those before it.
  await inSlices([...others.filter((skill) => !checked.has(skill)), ...skills], (skill) => {
    const terms = new Set(termsOf(skill.manifest.description.slice(0, READ_CHARACTERS)));
    const described = { skill, terms, idTerms: new Set(termsOf(skill.id)) };
    if (isVague(described)) {
      if (checked.has(skill)) problems.push(vagueWarning(skill));
      return;
    }
    clear.push(described);
    for (const term of terms) counts.set(term, (counts.get(term) ?? 0) + 1);
  });

  const holders = new Map<string, Described[]>();
  await inSlices(clear, (described) => {
    const count = (term: string): number => counts.get(term) ?? 0;
    const shared = [...described.terms].filter((term) => count(term) > 1);
    const rarest = shared.sort((a, b) => count(a) - count(b) || (a < b ? -1 : 1)).slice(0, RARE_TERMS);
    const neighbours = new Set(rarest.flatMap((term) => holders.get(term) ?? []));
    const twin = checked.has(described.skill) && [...neighbours].find((other) => confusable(described, other));
    if (twin) problems.push(twinWarning(described.skill, twin.skill));
    for (const term of rarest) {
      holders.set(term, [described, ...(holders.get(term) ?? [])].slice(0, NEIGHBOURS_PER_TERM));
    }
  });
  return problems;
}

function isVague({ terms, idTerms }: Described): boolean {
  // A pair of ideographs may straddle two words of filler, so its characters are judged instead.
  return [...terms].every((term) => FILLER.has(term) || idTerms.has(term) || /^\p{sc=Han}{2}$/u.test(term));
}

function confusable(a: Described, b: Described): boolean {
  let common = 0;
  for (const term of a.terms) if (b.terms.has(term)) common++;
  if (common < ALIKE * (a.terms.size + b.terms.size - common) || a.skill.id === b.skill.id) return false;
  return !(standsApart(a, b) && standsApart(b, a)) && !refersTo(a.skill, b.skill) && !refersTo(b.skill, a.skill);
}

/** Whether its id and description agree on a word that the other lacks, as with "github" beside "gitlab". */
function standsApart(own: Described, other: Described): boolean {
  return [...own.idTerms].some((term) => own.terms.has(term) && !other.terms.has(term));
}

function refersTo({ manifest }: Skill, other: Skill): boolean {
  const names = ({ description }: Skill['manifest']): boolean => description.split(/[^\w-]+/).includes(other.id);
  return manifest.fallback_skill_id === other.id || (names(manifest) && !names(other.manifest));
}

function vagueWarning(skill: Skill): Problem {
  const message = `The description of "${skill.id}" tells a model no more than its id does.`;
  return warning(skill, message, 'Say what it does, what it gives back and when to use it.');
}

function twinWarning(skill: Skill, twin: Skill): Problem {
  const message = `A model may confuse "${skill.id}" with "${twin.id}": their descriptions are nearly the same.`;
  return warning(skill, message, 'Say what sets each apart, or name the other and say when to prefer it.');
}

function warning({ folder, traits }: Skill, message: string, fix: string): Problem {
  const file = `${folder}/${traits.manualOnly ? 'SKILL.md' : 'skill.yaml'}`;
  return { severity: 'warning', file, message, fix };
}
