import { type Command, Option } from 'commander';
import { TOOL_MODES, type ToolMode } from '../../../config/settings/defaults.js';
import type { Settings } from '../../../config/settings.js';
import { localModel } from '../../../core/caller.js';
import { action, type Invocation } from '../invocation.js';
import { stopRequested } from '../signals.js';
import { listOption, UsageError } from '../usage.js';

interface McpOptions {
  tags?: string[];
  tools?: ToolMode;
  role?: string[];
}

export function addMcp(program: Command): void {
  program
    .command('mcp')
    .description('serve the skills to one MCP client over stdio')
    .option('--tags <a,b>', 'offer only skills with any of these tags', listOption)
    .option('--role <a,b>', 'allow only what these roles may call', listOption)
    .addOption(toolsOption())
    .action(action(mcp));
}

export function toolsOption(): Option {
  const help = 'list every skill as an MCP tool, or a few tools that search; auto searches past 40 skills';
  return new Option('--tools <mode>', help).choices(TOOL_MODES);
}

async function mcp(invocation: Invocation, { tags, tools, role: roles = [] }: McpOptions): Promise<void> {
  invocation.terminal.reserveStdout();
  const stopped = stopRequested();
  const { serveMcpStdio } = await import('../../mcp/stdio.js');
  await invocation.withRuntime(
    (runtime) => {
      checkRoles(roles, runtime.settings);
      return Promise.race([serveMcpStdio({ runtime, caller: localModel('mcp', roles), tags, tools }), stopped]);
    },
    { longLived: true },
  );
}

function checkRoles(roles: string[], settings: Settings): void {
  const known = [...new Set(['admin', ...Object.keys(settings.roles)])];
  const unknown = roles.find((role) => !known.includes(role));
  if (unknown === undefined) return;
  throw new UsageError(
    `There is no role ${JSON.stringify(unknown)} in skillyard.yaml. The roles are: ${known.join(', ')}.`,
  );
}
