import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import type { Draft, DraftStore } from '../../../authoring/drafts/draft-store.js';
import { SkillError } from '../../../core/errors.js';
import { FOREIGN_MARK, FOREIGN_MARK_TEXT } from '../../../core/layout.js';
import { listed } from '../../../core/printout.js';
import { action, type Invocation } from '../invocation.js';
import { counted } from '../layout.js';
import { agrees, canAsk } from '../questions.js';
import { numberOption, UsageError } from '../usage.js';

const MAX_ROUNDS = 10;

export function addDrafts(program: Command): void {
  program
    .command('generate')
    .description('have the configured model write a skill, as a draft')
    .argument('<text...>', 'what the skill should do')
    .option('--id <id>', "the skill's id (default: the model's choice)")
    .option('--rounds <number>', `how often the model may try, up to ${MAX_ROUNDS}`, numberOption, 4)
    .option('--branch', 'commit a draft that passes to the new git branch skill/ID')
    .action(action(generate));
  const drafts = program.command('drafts').description('list, show, accept and discard generated skills');
  drafts.command('list', { isDefault: true }).description('list the drafts').action(action(list));
  drafts
    .command('show')
    .description("print a draft's permissions and files")
    .argument('<id>', "the draft's id")
    .action(action(show));
  drafts
    .command('accept')
    .description('test a draft again, and move it to skills/')
    .argument('<id>', "the draft's id")
    .option('--yes', 'do not ask; needed with no terminal')
    .option('--branch', 'commit it to the new git branch skill/ID instead')
    .action(action(accept));
  drafts.command('discard').description('delete a draft').argument('<id>', "the draft's id").action(action(discard));
  program
    .command('suggest-schema')
    .description('propose tighter schemas from recorded calls, as a diff')
    .argument('<id>', "the skill's id")
    .option('--write', 'apply the diff to skill.yaml')
    .action(action(suggestSchema));
}

async function generate(
  invocation: Invocation,
  words: string[],
  { id, rounds, branch }: { id?: string; rounds: number; branch?: true },
): Promise<void> {
  const { dir, terminal } = invocation;
  const request = words.join(' ').trim();
  if (request === '') throw new UsageError('Say what the skill should do.');
  if (!Number.isInteger(rounds) || rounds < 1 || rounds > MAX_ROUNDS) {
    throw new UsageError(`--rounds takes a whole number from 1 to ${MAX_ROUNDS}.`);
  }
  const { skillId } = await import('../../../catalog/manifest/manifest-schema.js');
  if (id !== undefined && skillId.safeParse(id).data !== id)
    throw new UsageError('--id takes an id such as get-weather.');
  const { commitToBranch, requireRepository } = await import('../../../authoring/drafts/git-branch.js');
  if (branch) requireRepository(dir);
  const { textOf } = await import('../../../extensions/agent/llm.js');
  const { generateDraft } = await import('../../../authoring/drafts/generate.js');
  const { openRuntime } = await import('../../../runtime/open-runtime.js');
  const report = (message: string): void => terminal.note(message);
  const draft = await invocation.withOwnSkills(({ llm }) =>
    generateDraft({
      dir,
      request,
      id,
      rounds,
      model: { name: llm.endpoint().model, reply: async (messages) => textOf(await llm.chat({ messages })) },
      openRuntime,
      report,
    }),
  );
  const passed = draft.faults.length === 0;
  terminal.note(`It is not served. Read it with "skillyard drafts show ${draft.id}", then accept or discard it.`);
  const committed = branch && passed ? commitToBranch(dir, draft) : undefined;
  terminal.result(
    { ...asJson(draft), ...committed },
    () => summaryOf(draft) + (committed ? `\nCommitted to ${committed.branch}.` : ''),
  );
  if (!passed) invocation.markFailed();
}

async function list(invocation: Invocation): Promise<void> {
  const store = await shelfOf(invocation);
  const records = store.ids().map((id) => store.record(id));
  invocation.terminal.print(
    listed(records, {
      header: ['ID', 'TESTS', 'CREATED', 'REQUEST'],
      row: ({ id, faults, created_at, request }) => [id, faults.length > 0 ? 'failed' : 'passed', created_at, request],
      none: 'There are no drafts.',
    }),
  );
}

async function show(invocation: Invocation, id: string): Promise<void> {
  const draft = await (await shelfOf(invocation)).read(id);
  // Each line has a margin, so that a file cannot pass for another or for the summary.
  const listing = Object.entries(draft.files).map(
    ([name, bytes]) => `${name}\n${spelt(bytes.toString().trimEnd()).replace(/^/gm, '  | ')}`,
  );
  invocation.terminal.result(asJson(draft), () => [...listing, summaryOf(draft)].join('\n\n'));
}

async function accept(
  invocation: Invocation,
  id: string,
  { yes, branch }: { yes?: true; branch?: true },
): Promise<void> {
  const { dir, terminal } = invocation;
  const store = await shelfOf(invocation);
  // What is read here is what is tested, shown and written, whatever happens to the folder meanwhile.
  const read = await store.read(id);
  if (!yes && !branch && !canAsk(invocation)) {
    throw new UsageError(`Read "skillyard drafts show ${id}", then accept at a terminal or with --yes.`);
  }
  const { tryFiles } = await import('../../../authoring/drafts/try-files.js');
  const { openRuntime } = await import('../../../runtime/open-runtime.js');
  const draft = { ...read, faults: await tryFiles(id, read.files, dir, openRuntime) };
  store.note({ ...store.record(id), faults: draft.faults });
  terminal.note(summaryOf(draft));
  if (draft.faults.length > 0) {
    throw new SkillError('SKILL_UNAVAILABLE', `The draft fails its tests. Mend it in ${draft.folder}, or discard it.`);
  }
  if (branch) {
    const committed = (await import('../../../authoring/drafts/git-branch.js')).commitToBranch(dir, draft);
    return terminal.result(committed, () => `Committed to ${committed.branch}.`);
  }
  if (!yes && !(await agrees('Accept it, and serve it from now on?'))) {
    terminal.note('Not accepted.');
    return invocation.markFailed();
  }
  const { addSkills } = await import('../../../authoring/scaffold/add-skills.js');
  const [added] = await addSkills(dir, [{ ...draft.files, [FOREIGN_MARK]: FOREIGN_MARK_TEXT }]);
  store.remove(id);
  terminal.result(added, () => `Accepted as ${added?.folder}.`);
}

async function discard(invocation: Invocation, id: string): Promise<void> {
  (await shelfOf(invocation)).remove(id);
  invocation.terminal.result({ discarded: id }, () => `Discarded ${id}.`);
}

async function suggestSchema(invocation: Invocation, ref: string, { write }: { write?: true }): Promise<void> {
  const { caller, dir, terminal } = invocation;
  const { recordedCalls } = await import('../../../authoring/drafts/suggest/recorded-calls.js');
  const { suggestSchemas } = await import('../../../authoring/drafts/suggest/suggest-schema.js');
  const { text, ...suggestion } = await invocation.withOwnSkills(async ({ skills, calls, settings }) => {
    const { status } = await skills.show(caller, ref);
    const skill = skills.find(caller, ref);
    if (!skill || skill.traits.manualOnly) {
      throw new SkillError('SKILL_UNAVAILABLE', `"${ref}" ${skill ? 'has no skill.yaml' : `is ${status}`}.`);
    }
    return suggestSchemas(dir, skill, await recordedCalls(calls, caller, skill, settings), settings.limits);
  });
  const { file, diff, calls, distinct, withheld } = suggestion;
  if (write && diff) writeFileSync(join(dir, file), text);
  terminal.result(suggestion, () => diff.replace(/\r?\n$/, ''));
  const outcome = diff === '' ? 'nothing to add' : write ? `wrote ${file}` : '--write applies this';
  terminal.note(`From ${counted(calls, 'call')} with ${distinct} different inputs: ${outcome}.`);
  if (withheld.length > 0)
    terminal.note(`Recorded words that may be private were left out at: ${withheld.join(', ')}.`);
}

async function shelfOf({ dir }: Invocation): Promise<DraftStore> {
  return new (await import('../../../authoring/drafts/draft-store.js')).DraftStore(dir);
}

function asJson({ files, ...draft }: Draft): object {
  return {
    ...draft,
    files: Object.fromEntries(Object.entries(files).map(([name, bytes]) => [name, bytes.toString()])),
  };
}

function summaryOf({ id, folder, files, permissions, faults }: Draft): string {
  const sizes = Object.entries(files).map(([name, { length }]) => `${name} (${length} bytes)`);
  const failures = faults.map((fault) => `\n    ${fault.replaceAll('\n', '\n      ')}`).join('');
  const lines = [`files: ${sizes.join(', ')}`, ...permissions, `tests: ${failures ? `failed${failures}` : 'passed'}`];
  return [`Draft ${id}, in ${folder}`, ...lines].join('\n  ');
}

/** Characters that print as nothing could hide code from its reader. */
function spelt(text: string): string {
  return text.replace(
    /\p{Default_Ignorable_Code_Point}/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}
