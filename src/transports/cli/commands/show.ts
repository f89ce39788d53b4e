import { type Command, Option } from 'commander';
import { describeRequest } from '../describe-request.js';
import { action, type Invocation } from '../invocation.js';
import { outline } from '../layout.js';

export function addShow(program: Command): void {
  program
    .command('show')
    .description("show a skill's contract, permissions, state and manual")
    .argument('<id>', 'the skill, as id, id@1.2.0 or id@^1')
    .addOption(new Option('--graph [format]', 'what it needs and what needs it').choices(['text', 'mermaid']))
    .action(action(show));
}

async function show(invocation: Invocation, ref: string, { graph }: { graph?: true | string }): Promise<void> {
  const { caller, terminal } = invocation;
  if (graph) {
    const found = await invocation.withRuntime(async ({ skills, graphs }) => {
      await skills.whenRead();
      return graphs.of(caller, ref);
    });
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
