import type { Skill } from '../../core/skill.js';
import type { Invocation } from './invocation.js';
import { agrees, canAsk } from './questions.js';

const ID = 'shell';
const MAX_NAMED = 3;

/**
 * Says so where skills have scripts and the project has no shell. A shell lets callers run any command, so it is added
 * only when a person agrees to this very question.
 */
export async function offerShell(invocation: Invocation, { within = 'skills', mayAsk = true } = {}): Promise<void> {
  const { caller, dir, terminal } = invocation;
  const skills = await invocation.withOwnSkills(async (runtime) => runtime.skills.callable(caller));
  if (skills.some(({ traits }) => traits.runsCommands)) return;
  const { listBundle } = await import('../../kinds/instructions/bundle.js');
  const { isScript } = await import('../../kinds/instructions/scripts.js');
  const hasScripts = (skill: Skill): boolean => [...listBundle(dir, skill).keys()].some(isScript);
  const ids = skills
    .filter((skill) => skill.traits.manualOnly && `${skill.folder}/`.startsWith(`${within}/`) && hasScripts(skill))
    .map(({ id }) => id);
  if (ids.length === 0) return;
  const more = ids.length > MAX_NAMED ? ` and ${ids.length - MAX_NAMED} more` : '';
  terminal.note(`The scripts of ${ids.slice(0, MAX_NAMED).join(', ')}${more} need a shell, and this project has none.`);
  const id = skills.some((skill) => skill.id === ID) ? `workspace-${ID}` : ID;
  if (!mayAsk || !canAsk(invocation) || !(await agrees('Add one? It runs any command, in a sandbox with no network.')))
    return terminal.note(`Add one with "skillyard new ${id} --template shell".`);
  const { addSkills, furnish } = await import('../../authoring/scaffold/add-skills.js');
  const { skillFromTemplate } = await import('../../authoring/scaffold/templates.js');
  await addSkills(dir, await Promise.all(skillFromTemplate('shell', id).map(furnish)));
  terminal.note(`Created skills/${id}. "skillyard check" names the packages and programs that the scripts lack.`);
}
