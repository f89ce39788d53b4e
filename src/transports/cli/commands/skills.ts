import { type Command, Option } from 'commander';
import type { SkillListing } from '../../../core/listing.js';
import { formatProblem } from '../../../core/problem.js';
import { describeRequest } from '../describe-request.js';
import { action, type Invocation } from '../invocation.js';
import { outline } from '../layout.js';
import { printList } from '../print-list.js';
import { listOption } from '../usage.js';

export function addSkills(program: Command): void {
  program
    .command('list')
    .description('list the skills, broken ones included')
    .option('--tags <a,b>', 'only skills with any of these tags', listOption)
    .action(action(list));
  program
    .command('show')
    .description("show a skill's contract, permissions, state and manual")
    .argument('<id>', 'the skill, as id, id@1.2.0 or id@^1')
    .addOption(new Option('--graph [format]', 'what it needs and what needs it').choices(['text', 'mermaid']))
    .action(action(show));
}

async function list(invocation: Invocation, { tags }: { tags?: string[] }): Promise<void> {
  const { caller, dir, terminal } = invocation;
  const skills = await invocation.withRuntime((runtime) => runtime.skills.list(caller, tags));
  printList(terminal, skills, {
    header: ['ID', 'VERSION', 'STATUS', 'DESCRIPTION'],
    row: (skill) => [skill.id, skill.version, state(skill), skill.description],
    none: tags
      ? 'No skill has those tags.'
      : `No skills in ${dir}. A skill is a folder skills/NAME with a skill.yaml or a SKILL.md.`,
  });
  for (const { id, note } of skills) if (note) terminal.log({ level: 'info', skill: id, message: note });
  for (const problem of skills.flatMap(({ problems }) => problems ?? [])) {
    if (problem.severity === 'error') terminal.log({ level: 'warn', message: formatProblem(problem) });
  }
}

async function show(invocation: Invocation, ref: string, { graph }: { graph?: true | string }): Promise<void> {
  const { caller, terminal } = invocation;
  if (graph) {
    const found = await invocation.withRuntime(async (runtime) => runtime.graphs.of(caller, ref));
    const { asMermaid, asText } = await import('../../../catalog/relations/draw-graph.js');
    return terminal.result(found, () => (graph === 'mermaid' ? asMermaid(found) : asText(found)));
  }
  const skill = await invocation.withRuntime((runtime) => runtime.skills.show(caller, ref));
  const { id, version, status, description, manual, readme: _, ...rest } = skill;
  const text = await outline({
    id,
    version,
    status,
    description,
    ...rest,
    http: rest.http && describeRequest(rest.http),
  });
  terminal.result(skill, () => (manual ? `${text}\n---\n${manual}` : text));
}

function state({ status, current, rollout_percent }: SkillListing): string {
  if (rollout_percent !== undefined) return `${status}, ${rollout_percent}% rollout`;
  return current || status === 'broken' ? status : `${status}, not current`;
}
