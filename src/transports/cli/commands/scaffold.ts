import { existsSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { type Command, Option } from 'commander';
import type { AddedSkill } from '../../../authoring/scaffold/add-skills.js';
import type { Template } from '../../../authoring/scaffold/templates.js';
import { MANIFEST } from '../../../core/layout.js';
import { action, type Invocation } from '../invocation.js';
import { offerShell } from '../offer-shell.js';
import { askLine, canAsk } from '../questions.js';
import { UsageError } from '../usage.js';

interface NewOptions {
  template?: string;
  description?: string;
  from?: string;
  function?: string;
}

const TEMPLATES: Template[] = ['ts', 'js', 'python', 'workflow', 'http', 'script', 'shell'];
const LONG_NAMES: Record<string, Template> = { typescript: 'ts', javascript: 'js', py: 'python' };

export function addScaffold(program: Command): void {
  const template = (): Option => new Option('--template <kind>', `one of ${TEMPLATES.join(', ')} (default: ts)`);
  program
    .command('init')
    .description('make this folder a project')
    .argument('[id]', 'a first skill to add')
    .addOption(template())
    .action(action(init));
  program
    .command('new')
    .description('add a skill, from a template or from a function that you have')
    .argument('[id]', 'such as get-weather')
    .addOption(template())
    .option('--description <text>', 'what it does and when to use it')
    .addOption(new Option('--from <file>', "draft it from a function's JSDoc and types").conflicts('template'))
    .option('--function <name>', 'which function of that file')
    .action(action(create));
  program
    .command('types')
    .description("renew skills' TypeScript types, and the editor's schemas for the YAML files")
    .argument('[id]', 'one skill, which gets types if it has none (default: all that have them)')
    .action(action(types));
}

async function init(invocation: Invocation, given: string | undefined, options: NewOptions): Promise<void> {
  const { terminal, dir } = invocation;
  refuseSkillFolder(dir);
  if (options.template !== undefined && given === undefined && !canAsk(invocation))
    throw new UsageError('--template goes with an id, as in "skillyard init get-weather --template js".');
  const { loadEditorSchemas } = await import('../../../runtime/editor-schemas.js');
  const { initProject } = await import('../../../authoring/scaffold/init-project.js');
  const created = initProject(dir, await loadEditorSchemas());
  const asks = canAsk(invocation) && created.includes('skills/');
  const id = given ?? (asks ? await askLine('The id of a first skill (Enter for none): ') : '');
  const skills = id ? await addSkill(invocation, id, options) : [];
  terminal.result({ created, skills }, () =>
    [...created.map((name) => `Created ${name}`), ...skills.map(describe)].join('\n'),
  );
  if (created.length === 0) terminal.note('This is a project already.');
  terminal.note(skills[0] ? nextSteps(skills[0]) : 'Add a skill with "skillyard new ID".');
  // Skills may have been copied in first. Settings that do not load are for other commands to report.
  if (!created.includes('skills/')) await offerShell(invocation).catch(() => {});
}

async function create(invocation: Invocation, given: string | undefined, options: NewOptions): Promise<void> {
  const { from } = options;
  refuseSkillFolder(invocation.dir);
  if (from === '') throw new UsageError('--from is empty. Name a JavaScript or TypeScript file.');
  if (options.function && !from) throw new UsageError('--function goes with --from.');
  const derived = from && asId(options.function ?? basename(from, extname(from)));
  const id = given ?? derived ?? (canAsk(invocation) ? await askLine('Id, such as get-weather: ') : '');
  if (!id) throw new UsageError('Give the skill an id, as in "skillyard new get-weather".');
  const skills = await addSkill(invocation, id, options);
  invocation.terminal.result({ skills }, () => skills.map(describe).join('\n'));
  if (skills[0]) invocation.terminal.note(nextSteps(skills[0]));
}

async function addSkill(invocation: Invocation, id: string, options: NewOptions): Promise<AddedSkill[]> {
  const { dir, terminal } = invocation;
  const { skillId } = await import('../../../catalog/manifest/manifest-schema.js');
  if (skillId.safeParse(id).data !== id) {
    const near = skillId.safeParse(asId(id)).data;
    const rule = 'An id has at most 64 lowercase letters, digits, "-" and "_", and starts with a letter.';
    throw new UsageError(`${JSON.stringify(id)} is not an id. ${rule}${near ? ` Try ${near}.` : ''}`);
  }
  const { addSkills, furnish } = await import('../../../authoring/scaffold/add-skills.js');
  const { loadEditorSchemas } = await import('../../../runtime/editor-schemas.js');
  const { writeEditorSchemas } = await import('../../../authoring/scaffold/editor-schemas.js');
  const { skillFromTemplate } = await import('../../../authoring/scaffold/templates.js');
  const drafted = options.from
    ? (await import('../../../authoring/scaffold/from-function/from-function.js')).skillFromFunction({
        ...options,
        id,
        path: options.from,
      })
    : undefined;
  const skills = drafted
    ? [drafted.files]
    : skillFromTemplate(await chooseTemplate(invocation, options), id, options.description);
  writeEditorSchemas(dir, await loadEditorSchemas());
  const added = await addSkills(dir, await Promise.all(skills.map(furnish)));
  for (const note of drafted?.notes ?? []) terminal.note(note);
  return added;
}

async function chooseTemplate(invocation: Invocation, { template }: NewOptions): Promise<Template> {
  const typed = template ?? (canAsk(invocation) ? await askLine(`Template (${TEMPLATES.join(', ')}) [ts]: `) : '');
  const name = typed.trim().toLowerCase() || 'ts';
  const chosen = TEMPLATES.find((known) => known === name || known === LONG_NAMES[name]);
  if (!chosen) throw new UsageError(`There is no template ${JSON.stringify(typed)}. Choose ${TEMPLATES.join(', ')}.`);
  return chosen;
}

async function types(invocation: Invocation, id: string | undefined): Promise<void> {
  const { caller, dir, terminal } = invocation;
  const { loadEditorSchemas } = await import('../../../runtime/editor-schemas.js');
  const { renewTypes } = await import('../../../authoring/scaffold/renew-types.js');
  const written = await renewTypes(dir, id, await loadEditorSchemas(), (refs) =>
    invocation.withOwnSkills(async ({ skills }) => {
      for (const ref of refs) await skills.whenRead(ref);
      return refs.map((ref) => skills.find(caller, ref));
    }),
  );
  terminal.result({ written }, () => written.map((file) => `Wrote ${file}`).join('\n') || 'All is up to date.');
}

/** What was made there would become part of that skill, and of its package. */
function refuseSkillFolder(dir: string): void {
  if (existsSync(join(dir, MANIFEST)))
    throw new UsageError(`${dir} is a skill's folder. Run this in the project, or name the project with --dir.`);
}

function asId(name: string): string {
  const words = name
    .replace(/([a-z\d])([A-Z])/g, '$1-$2')
    .toLowerCase()
    .match(/[a-z\d]+/g);
  return words?.join('-') ?? '';
}

function describe({ folder, files }: AddedSkill): string {
  return `Created ${folder}: ${files.join(', ')}`;
}

function nextSteps({ id, folder }: AddedSkill): string {
  return `Edit ${folder}, then run "skillyard test ${id}". "skillyard dev" reloads it on each save.`;
}
