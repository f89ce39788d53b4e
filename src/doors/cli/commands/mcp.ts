import type { Command } from 'commander';
import { localModel } from '../../../skill/caller.js';
import { action, type Invocation } from '../invocation.js';
import { stopRequested } from '../signals.js';
import { listOption } from '../usage.js';

export function addMcp(program: Command): void {
  program
    .command('mcp')
    .description('serve the skills to one MCP client over stdio')
    .option('--tags <a,b>', 'offer only skills with any of these tags', listOption)
    .action(action(mcp));
}

async function mcp(invocation: Invocation, { tags }: { tags?: string[] }): Promise<void> {
  invocation.terminal.reserveStdout();
  const stopped = stopRequested();
  const { serveMcpStdio } = await import('../../mcp/stdio.js');
  await invocation.withRuntime(
    (runtime) => Promise.race([serveMcpStdio(runtime, { caller: localModel('mcp'), tags }), stopped]),
    { longLived: true },
  );
}
