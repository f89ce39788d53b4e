import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Argument, type Command, Option } from 'commander';
import { CLIENTS, type Client, type ClientName } from '../../../authoring/connect/clients.js';
import { action, type Invocation } from '../invocation.js';
import { UsageError } from '../usage.js';
import { toolsOption } from './mcp.js';

interface ConnectOptions {
  name: string;
  global?: true;
  file?: string;
  print?: true;
  tags?: string;
  role?: string;
  folder?: string;
  tools?: string;
}

export function addConnect(program: Command): void {
  program
    .command('connect')
    .description("add this project to an MCP client's config file")
    .addArgument(new Argument('<client>', 'the MCP client').choices(Object.keys(CLIENTS)))
    .option('--name <name>', "the server's name in the client", 'skillyard')
    .option('--global', "edit the user's file, not the project's")
    .addOption(new Option('--file <path>', 'edit this file').conflicts('global'))
    .option('--print', 'print the entry, and edit nothing')
    .option('--tags <a,b>', 'offer only skills with any of these tags')
    .option('--role <a,b>', 'allow only what these roles may call')
    .option('--folder <dir>', 'let the model pass files from this folder, and save returned files in it')
    .addOption(toolsOption())
    .action(action(connectClient));
}

async function connectClient({ dir, terminal }: Invocation, id: ClientName, given: ConnectOptions): Promise<void> {
  const { name, tags, role, folder, tools } = given;
  if (!/^[A-Za-z0-9][\w-]{0,63}$/.test(name))
    throw new UsageError('--name takes up to 64 letters, digits, "-" and "_".');
  const [empty] = Object.entries(given).find(([, value]) => String(value).trim() === '') ?? [];
  if (empty) throw new UsageError(`--${empty} is empty. Give it a value, or leave it out.`);
  if (!['skills', 'skillyard.yaml'].some((entry) => existsSync(join(dir, entry))))
    throw new UsageError(`${dir} has neither skills/ nor skillyard.yaml. Name the project with --dir.`);

  const { connect, printEntry } = await import('../../../authoring/connect/connect.js');
  const client: Client = CLIENTS[id];
  const own = given.global || !client.projectFile ? client.userFile() : join(dir, client.projectFile);
  const file = resolve(given.file ?? own);
  // Whole paths, since a desktop client has neither the shell's PATH nor its folder.
  const program = { command: process.execPath, script: realpathSync(process.argv[1] as string) };
  const server = { name, ...program, dir, options: { tags, role, tools, folder: folder && resolve(folder) } };
  if (given.print) {
    const text = printEntry(client, server);
    terminal.print({ json: { file, text }, text, notes: [`${client.title} reads this from ${file}.`] });
    return;
  }
  const outcome = connect(client, file, server);
  const said = {
    added: `Added "${name}" to ${file}.\n${client.title}: ${client.next}`,
    updated: `Updated "${name}" in ${file}.\n${client.title}: ${client.next}`,
    unchanged: `"${name}" is already in ${file}.`,
  };
  terminal.result({ file, name, outcome }, () => said[outcome]);
}
