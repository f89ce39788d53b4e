import { isAdmin } from '../../../../auth/permissions.js';
import type { Releases } from '../../../../catalog/releases/releases.js';
import type { SkillResolver } from '../../../../catalog/skill-resolver.js';
import { ProblemLog } from '../../../../config/problem-log.js';
import { followProjectFile } from '../../../../config/project-file.js';
import { isError, quote } from '../../../../config/yaml/finding.js';
import { type Caller, operator } from '../../../../core/caller.js';
import { messageOf } from '../../../../core/errors.js';
import type { Log } from '../../../../core/log.js';
import { formatProblem, type Problem } from '../../../../core/problem.js';
import type { Skill } from '../../../../core/skill.js';
import { parseRef } from '../../../../core/skill-ref.js';
import type { Command, Menu } from '../command.js';
import { COMMANDS_FILE, type Definition, NO_COMMANDS, readCommandsFile } from './commands-file.js';
import { type Fit, fitCommand } from './fit-command.js';

export interface CommandsOptions {
  dir: string;
  longLived: boolean;
  log: Log;
  releases: Releases;
  resolver: SkillResolver;
}

const OPERATOR = operator('library');

/** The commands in force. A broken file leaves the last good one, and a broken command its last form that still fits. */
export class CommandSet {
  readonly #options: CommandsOptions;
  readonly #problemLog: ProblemLog;
  readonly #fits = new WeakMap<Definition, WeakMap<Skill, Fit>>();
  readonly #closers: (() => void)[] = [];
  #content = NO_COMMANDS;
  #bytes: Buffer | undefined;
  #lastGood = new Map<string, Definition>();
  #inForce: Definition[] = [];
  #ofFile: Problem[] = [];
  #ofCommands: Problem[] = [];

  constructor(options: CommandsOptions) {
    this.#options = options;
    this.#problemLog = new ProblemLog(options.log);
  }

  async open(): Promise<void> {
    const { dir, longLived, releases } = this.#options;
    await this.#reload();
    this.#closers.push(releases.onChange(() => this.#join()));
    if (longLived) this.#closers.push(followProjectFile(dir, COMMANDS_FILE, () => this.#reload()));
  }

  get problems(): Problem[] {
    return [...this.#ofFile, ...this.#ofCommands];
  }

  menu(caller: Caller = OPERATOR): Menu {
    const commands = this.#inForce.flatMap((definition) => this.#commandFor(caller, definition) ?? []);
    return { commands, groups: this.#content.groups };
  }

  close(): void {
    for (const close of this.#closers) close();
  }

  async #reload(): Promise<void> {
    const { content, bytes, problems } = await readCommandsFile(this.#options.dir, this.#bytes);
    if (content) this.#bytes = bytes;
    this.#ofFile = problems;
    this.#content = content ?? this.#content;
    this.#join();
  }

  #join(): void {
    const lastGood = new Map<string, Definition>();
    this.#ofCommands = [];
    this.#inForce = this.#content.definitions.map((written) => {
      const problems = this.#problemsOf(written);
      this.#ofCommands.push(...problems);
      const good = problems.length === 0 ? written : this.#lastGood.get(written.name);
      if (good) lastGood.set(written.name, good);
      return good && this.#problemsOf(good).length === 0 ? good : written;
    });
    this.#lastGood = lastGood;
    if (this.#options.longLived) this.#problemLog.update([{ problems: this.problems.filter(isError) }]);
  }

  #problemsOf(definition: Definition): Problem[] {
    const { skill: ref, path, locate } = definition;
    try {
      const { skill } = this.#options.resolver.entry(OPERATOR, parseRef(ref));
      if (skill) return this.#fit(definition, skill).problems;
      const fix = 'Mend the skill first.';
      return [locate({ path: [...path, 'skill_id'], message: `The skill ${quote(ref)} does not load.`, fix })];
    } catch (error) {
      return [locate({ path: [...path, 'skill_id'], message: messageOf(error) })];
    }
  }

  #commandFor(caller: Caller, definition: Definition): Command | undefined {
    const skill = this.#options.resolver.find(caller, definition.skill);
    // Without a manifest, nothing says who may call it.
    if (!skill && !isAdmin(caller)) return undefined;
    const fit = skill && this.#fit(definition, skill);
    if (fit?.problems.length === 0) return fit.command;
    const fault = isAdmin(caller)
      ? (fit?.problems ?? this.#problemsOf(definition)).map(formatProblem).join('\n')
      : 'An admin can see why with "skillyard check".';
    const bare = { description: '', parameters: [], fixed: {}, takesAnyName: false, template: undefined };
    return { name: definition.name, skill: definition.skill, ...bare, fault };
  }

  #fit(definition: Definition, skill: Skill): Fit {
    const bySkill = this.#fits.get(definition) ?? new WeakMap<Skill, Fit>();
    const fit = bySkill.get(skill) ?? fitCommand(definition, skill);
    this.#fits.set(definition, bySkill.set(skill, fit));
    return fit;
  }
}
