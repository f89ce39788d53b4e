import type { Skill } from '../../core/skill.js';
import { shows } from '../shell/shown-skills.js';

const CODE = /\.(py|[cm]?[jt]s|sh|bash|rb|pl)$/i;
/** Code in these is there to be read or copied. */
const SAMPLES = /(^|\/)(assets|templates?|examples?|references?|tests?|evals|fixtures)\//i;
const COMMANDS_IN_TEXT = /^\s*(```|~~~) *(bash|sh|shell|console|python|py)\s*$/im;

/** Whether a bundled file, by its path, is one that a skill expects to be run. */
export function isScript(path: string): boolean {
  return !SAMPLES.test(path) && (CODE.test(path) || /^(scripts|bin)\/[^./]+$/.test(path));
}

/** The first of `skills` that can run this skill's scripts. */
export function shellFor(skill: Skill, skills: readonly Skill[]): Skill | undefined {
  return skills.find((each) => each.traits.runsCommands && shows(each, skill));
}

/** What a model should know before it follows instructions that involve code. `callable` gives its caller's skills. */
export function howToRun(skill: Skill, text: string, files: string[], callable: () => Skill[]): string | undefined {
  const hasScripts = files.some((path) => isScript(path) || (CODE.test(path) && text.includes(path)));
  if (!hasScripts && !COMMANDS_IN_TEXT.test(text)) return undefined;
  const shell = shellFor(skill, callable());
  if (shell) {
    return (
      `To run this skill's scripts and commands, call "${shell.id}" with {"skill": "${skill.id}", "command": "…"}. ` +
      'The paths above then work as written. Pass input files in "files"; what the command makes comes back.'
    );
  }
  return hasScripts
    ? 'This server cannot run this skill\'s scripts for you: it offers you no shell. You can read each with "file". ' +
        'If you have no other way to run them, tell the user, and do not make up their results.'
    : 'This server offers you no shell, so it cannot run the commands in these instructions.';
}
