import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { NeedsContext } from '../../catalog/manifest/manifest-kind.js';
import { messageOf } from '../../core/errors.js';
import { MANIFEST, MANUAL } from '../../core/layout.js';
import { pauser } from '../../core/pauser.js';
import type { Problem } from '../../core/problem.js';
import type { Skill } from '../../core/skill.js';
import { findProgram } from '../../sandbox/programs/find-program.js';
import { programSettings } from '../../sandbox/programs/program-settings.js';
import { askPython, findPython } from '../../sandbox/python/find-python.js';
import { shellFor } from '../instructions/scripts.js';
import type { ShellSection } from './check-shell.js';
import { type Installed, Packages, wantedBy } from './packages.js';
import { needsOf } from './script-needs.js';
import { SkillFiles } from './skill-files.js';
import { programsOf } from './tools.js';

const STANDARD_MODULES = 'import json, sys; print(json.dumps([*sys.stdlib_module_names, "pip"]))';
/** A shell has these wherever there is a Python. */
const WITH_PYTHON = /^(python3?|pip3?|uvx?)$/;
const SLICE_MS = 10;
/** Well-known packages whose module has another name. */
const PACKAGE_OF = new Map(
  Object.entries({
    bs4: 'beautifulsoup4',
    cv2: 'opencv-python-headless',
    dateutil: 'python-dateutil',
    docx: 'python-docx',
    dotenv: 'python-dotenv',
    fitz: 'pymupdf',
    PIL: 'pillow',
    pptx: 'python-pptx',
    sklearn: 'scikit-learn',
    yaml: 'pyyaml',
  }),
);

/** The programs and packages that shells, and the scripts of instruction skills, need and cannot get. */
export async function checkNeeds(skills: Skill[], context: NeedsContext): Promise<Problem[]> {
  const checker = new NeedsChecker(context);
  const shells = context.all.filter(({ traits }) => traits.runsCommands);
  const pause = pauser(SLICE_MS);
  const problems: Problem[] = [];
  for (const skill of skills) {
    if (skill.traits.runsCommands) problems.push(...(await checker.ofShell(skill)));
    else if (skill.traits.manualOnly) problems.push(...(await checker.ofScripts(skill, shellFor(skill, shells))));
    await pause();
  }
  return problems;
}

class NeedsChecker {
  readonly #context: NeedsContext;
  readonly #packages: Packages;
  #standardModules: Promise<string[] | undefined> | undefined;

  constructor(context: NeedsContext) {
    this.#context = context;
    this.#packages = new Packages(context.builder);
  }

  async ofShell(shell: Skill): Promise<Problem[]> {
    const missing = (shell.manifest.programs ?? []).flatMap((name) => this.#whyMissing(name) ?? []);
    const causes = [...missing, ...(await this.#installFor(shell)).failures];
    return causes.map((message) => ({ severity: 'error', file: `${shell.folder}/${MANIFEST}`, message }));
  }

  async ofScripts(skill: Skill, shell: Skill | undefined): Promise<Problem[]> {
    const warn = (message: string, fix?: string): Problem[] => [
      { severity: 'warning', file: `${skill.folder}/${MANUAL}`, message, ...(fix && { fix }) },
    ];
    const files = new SkillFiles(this.#context.dir, skill);
    let needs, wanted;
    try {
      [needs, wanted] = [needsOf(files), files.wanted];
    } catch (error) {
      return warn(messageOf(error));
    }
    if (needs.programs.size === 0) return [];
    // With no shell to use them, a skill's own packages are not installed, and are taken to be enough.
    const own = shell && (await this.#packages.install(wanted));
    if (own?.failures.length) return warn(`Its packages cannot be installed. ${own.failures.join(' ')}`);
    const installed = shell && own ? [own, await this.#installFor(shell)] : [];
    const standard = await (this.#standardModules ??= standardModules());

    const ready = installed.flatMap(programsOf).map(([name]) => name);
    const programs = [...needs.programs].filter((name) =>
      WITH_PYTHON.test(name) ? !standard : !ready.includes(name) && this.#whyMissing(name) !== undefined,
    );
    const modules = installed.flatMap(({ sitePackages }) => (sitePackages ? readdirSync(sitePackages) : []));
    const known = new Set([...(standard ?? []), ...modules.map((name) => name.split('.')[0])]);
    const pip = standard && (shell || !wanted.pip) ? [...needs.pythonModules].filter((name) => !known.has(name)) : [];
    const npm = [...needs.nodePackages].filter(
      (name) =>
        !(name in wanted.npm) &&
        !installed.some(({ nodeModules }) => nodeModules && existsSync(join(nodeModules, name))),
    );

    const where = shell ? `${shell.folder}/${MANIFEST}` : 'a shell ("skillyard new shell --template shell")';
    const lack = (what: string, names: string[], fix: string): Problem[] =>
      names.length > 0 ? warn(`Its scripts use ${what} that are missing: ${names.sort().join(', ')}.`, fix) : [];
    const described = pip.map((name) => (PACKAGE_OF.has(name) ? `${name} (from ${PACKAGE_OF.get(name)})` : name));
    return [
      ...lack('programs', programs, 'Install them, or add their folder to programs.places in skillyard.yaml.'),
      ...lack('Python modules', described, `List their packages under shell.pip in ${where}.`),
      ...lack('npm packages', npm, `List them under shell.npm in ${where}.`),
    ];
  }

  #installFor({ manifest }: Skill): Promise<Installed> {
    return this.#packages.install(wantedBy(manifest.shell as ShellSection));
  }

  #whyMissing(program: string): string | undefined {
    try {
      findProgram(program, programSettings(this.#context.settings(), this.#context.dir));
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }
}

/** Undefined where the machine has no Python. */
function standardModules(): Promise<string[] | undefined> {
  return findPython().then(
    ({ executable }) => askPython<string[]>(executable, ['-c', STANDARD_MODULES]),
    () => undefined,
  );
}
