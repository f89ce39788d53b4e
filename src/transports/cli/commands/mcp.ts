import { type Command, Option } from 'commander';
import { TOOL_MODES, type ToolMode } from '../../../config/settings/defaults.js';
import type { Settings } from '../../../config/settings.js';
import { localModel } from '../../../core/caller.js';
import { messageOf } from '../../../core/errors.js';
import type { SharedFolder } from '../../../files/shared-folder.js';
import { action, type Invocation } from '../invocation.js';
import { stopRequested } from '../signals.js';
import { listOption, UsageError } from '../usage.js';

interface McpOptions {
  tags?: string[];
  tools?: ToolMode;
  role?: string[];
  folder?: string;
}

export function addMcp(program: Command): void {
  program
    .command('mcp')
    .description('serve the skills to one MCP client over stdio')
    .option('--tags <a,b>', 'offer only skills with any of these tags', listOption)
    .option('--role <a,b>', 'allow only what these roles may call', listOption)
    .option('--folder <dir>', 'let the model pass files from this folder, and save returned files in it')
    .addOption(toolsOption())
    .action(action(mcp));
}

export function toolsOption(): Option {
  const help = 'list every skill as an MCP tool, or a few tools that search; auto searches past 40 skills';
  return new Option('--tools <mode>', help).choices(TOOL_MODES);
}

async function mcp(invocation: Invocation, { tags, tools, role: roles = [], folder: dir }: McpOptions): Promise<void> {
  invocation.terminal.reserveStdout();
  const stopped = stopRequested();
  const { serveMcpStdio } = await import('../../mcp/stdio.js');
  const folder = dir === undefined ? undefined : await openFolder(dir);
  await invocation.withRuntime(
    (runtime) => {
      checkRoles(roles, runtime.settings);
      return Promise.race([serveMcpStdio({ runtime, caller: localModel('mcp', roles), tags, tools, folder }), stopped]);
    },
    { longLived: true },
  );
}

async function openFolder(dir: string): Promise<SharedFolder> {
  const { SharedFolder } = await import('../../../files/shared-folder.js');
  if (dir.trim() === '') throw new UsageError('--folder is empty. Name the folder to share.');
  return SharedFolder.open(dir).catch((error: unknown) => {
    throw new UsageError(`--folder ${dir} cannot be opened: ${messageOf(error)}. Name a folder that exists.`);
  });
}

function checkRoles(roles: string[], settings: Settings): void {
  const known = [...new Set(['admin', ...Object.keys(settings.roles)])];
  const unknown = roles.find((role) => !known.includes(role));
  if (unknown === undefined) return;
  throw new UsageError(
    `There is no role ${JSON.stringify(unknown)} in skillyard.yaml. The roles are: ${known.join(', ')}.`,
  );
}
