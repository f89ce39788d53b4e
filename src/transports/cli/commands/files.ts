import { open, rm } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import type { Caller } from '../../../core/caller.js';
import { messageOf } from '../../../core/errors.js';
import { listed } from '../../../core/printout.js';
import type { Runtime } from '../../../runtime/runtime.js';
import { action, type Invocation } from '../invocation.js';
import { UsageError } from '../usage.js';

interface Whose {
  user?: string;
  tenant?: string;
}

const TENANT = ['--tenant <name>', "that caller's tenant"] as const;

export function addFiles(program: Command): void {
  const files = program.command('files').description('list stored files; put, get, copy or delete one');
  files
    .command('list', { isDefault: true })
    .description('list your files')
    .option('--user <id>', "this caller's instead")
    .option(...TENANT)
    .action(action(list));
  files
    .command('put')
    .description('store a file, and print its reference')
    .argument('<path>', 'the file, or - for stdin')
    .option('--type <type>', 'its media type')
    .option('--user <id>', 'for this caller; a model behind "mcp" or "ask" is "local"')
    .option(...TENANT)
    .action(action(put));
  files
    .command('get')
    .description('write a stored file to stdout')
    .argument('<ref>', "the file's reference")
    .option('--out <path>', 'to this new file instead')
    .action(action(get));
  files
    .command('copy')
    .description("store any caller's file again as your own, and print the new reference")
    .argument('<ref>', "the file's reference")
    .option('--user <id>', "as this caller's instead")
    .option(...TENANT)
    .action(action(copy));
  files
    .command('delete')
    .description('delete a stored file')
    .argument('<ref>', "the file's reference")
    .action(action(remove));
}

async function list(invocation: Invocation, whose: Whose): Promise<void> {
  const { terminal } = invocation;
  const items = await invocation.withRuntime(({ files }) => files.list(actingFor(invocation, whose)));
  terminal.print(
    listed(items, {
      header: ['REF', 'BYTES', 'TYPE', 'EXPIRES', 'NAME'],
      row: ({ ref, size, type, expires_at, name }) => [ref, String(size), type, expires_at.replace(/\.\d+/, ''), name],
      none: 'No files found.',
      whole: true,
    }),
  );
}

async function put(invocation: Invocation, path: string, { type, ...whose }: Whose & { type?: string }): Promise<void> {
  const { storeFile } = await import('../store-file.js');
  const info = await invocation.withRuntime((runtime) =>
    storeFile(runtime, actingFor(invocation, whose), path, { type }),
  );
  invocation.terminal.result(info, () => info.ref);
}

async function get(invocation: Invocation, ref: string, { out }: { out?: string }): Promise<void> {
  if (out === undefined && process.stdout.isTTY) {
    throw new UsageError('A terminal would obey what is in the file. Add --out PATH, or pipe it to a program.');
  }
  await invocation.withRuntime(async (runtime) => {
    const owner = await ownerOf(invocation, runtime, ref);
    const info = await runtime.files.describe(owner, ref);
    const content = await runtime.files.read(owner, ref);
    if (out === undefined) return pipeline(content, process.stdout, { end: false });
    await save(content, out);
    invocation.terminal.result(info, () => `Saved ${info.name} (${info.size} bytes) as ${out}`);
  });
}

async function copy(invocation: Invocation, ref: string, whose: Whose): Promise<void> {
  const info = await invocation.withRuntime(async (runtime) => {
    const receiver = actingFor(invocation, whose);
    const owner = await ownerOf(invocation, runtime, ref);
    const { name, type, size } = await runtime.files.describe(owner, ref);
    return runtime.files.store(receiver, { name, type, size }, await runtime.files.read(owner, ref));
  });
  invocation.terminal.result(info, () => info.ref);
}

async function remove(invocation: Invocation, ref: string): Promise<void> {
  const info = await invocation.withRuntime(async (runtime) =>
    runtime.files.remove(await ownerOf(invocation, runtime, ref), ref),
  );
  invocation.terminal.result(info, () => `Deleted ${info.name}.`);
}

async function save(content: Readable, path: string): Promise<void> {
  const handle = await open(path, 'wx').catch((error: NodeJS.ErrnoException) => {
    content.destroy();
    const why =
      error.code === 'EEXIST'
        ? 'exists already. Remove it, or choose another name.'
        : `cannot be written: ${messageOf(error)}`;
    throw new UsageError(`${path} ${why}`);
  });
  await pipeline(content, handle.createWriteStream()).catch(async (error: unknown) => {
    await rm(path, { force: true });
    throw new UsageError(`${path} cannot be written: ${messageOf(error)}`);
  });
}

/** The operator can read the state folder anyway, and needs what a local model's calls have made. */
async function ownerOf(invocation: Invocation, { files }: Runtime, ref: string): Promise<Caller> {
  return actingFor(invocation, { user: await files.ownerOf(invocation.caller, ref) });
}

function actingFor({ caller }: Invocation, { user, tenant }: Whose): Caller {
  if (user !== undefined) return { ...caller, id: user, ...(tenant && { tenant }) };
  if (tenant !== undefined) throw new UsageError('--tenant says which user is meant. Add --user.');
  return caller;
}
