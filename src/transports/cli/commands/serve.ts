import { isIPv4 } from 'node:net';
import { type Command, InvalidArgumentError } from 'commander';
import type { ToolMode } from '../../../config/settings/defaults.js';
import type { ProjectSettings } from '../../../runtime/extensions.js';
import type { Runtime } from '../../../runtime/runtime.js';
import { action, type Invocation } from '../invocation.js';
import { stopRequested } from '../signals.js';
import { UsageError } from '../usage.js';
import { toolsOption } from './mcp.js';

export interface ServeOptions {
  host: string;
  port: number;
  anonymous?: true;
  tools?: ToolMode;
}

/** Runs beside a server. `runtime` is what the server uses in place of the one given. */
export type Companion = (runtime: Runtime) => Promise<{ runtime: Runtime; stop(): Promise<void> }>;

export function addServe(program: Command): void {
  withServeOptions(program.command('serve').description('serve the skills over HTTP and MCP')).action(
    action((invocation, options: ServeOptions) => serve(invocation, options)),
  );
}

export function withServeOptions(command: Command): Command {
  return command
    .option('--host <address>', 'the address to listen on', hostOption, '127.0.0.1')
    .option('--port <number>', 'the port; 0 picks a free one', portOption, 3001)
    .option('--anonymous', 'let callers without a token list and call (loopback only)')
    .addOption(toolsOption());
}

export async function serve(invocation: Invocation, options: ServeOptions, accompany?: Companion): Promise<void> {
  const { host, port, anonymous, tools } = options;
  const { terminal } = invocation;
  if (anonymous && !isLoopback(host)) {
    throw new UsageError(
      `--anonymous works on loopback only: on ${host} it would let the network call every skill. Leave out --anonymous or --host.`,
    );
  }
  const stopped = stopRequested();
  const { startHttpServer } = await import('../../http/server.js');
  await invocation.withRuntime(
    async (opened) => {
      const companion = await accompany?.(opened);
      const runtime = companion?.runtime ?? opened;
      const server = await startHttpServer(tools ? withToolMode(runtime, tools) : runtime, { host, port });
      const token = await runtime.access.ensureAdminToken();
      if (token) terminal.note(`Admin token, shown only this once: ${token}`);
      const message = `listening on ${server.url}`;
      terminal.result({ message, url: server.url }, () => message);

      await stopped;
      terminal.note('Stopping once running calls have finished. A second signal stops at once.');
      await companion?.stop();
      // Together: the server waits for its replies, and the runtime bounds how long those can take.
      await Promise.all([server.close(), runtime.close()]);
    },
    { longLived: true, recovers: true, anonymous: anonymous ?? false },
  );
}

/** The flag stands in for the setting `mcp.tools`. The other settings still follow their file. */
function withToolMode(runtime: Runtime, tools: ToolMode): Runtime {
  let source: ProjectSettings | undefined;
  let settings: ProjectSettings;
  return {
    ...runtime,
    get settings(): ProjectSettings {
      if (source !== runtime.settings) {
        source = runtime.settings;
        settings = { ...source, mcp: { ...source.mcp, tools } };
      }
      return settings;
    },
  };
}

function hostOption(text: string): string {
  const host = text.trim().replace(/^\[(.*)\]$/, '$1');
  // Node takes an empty host, as from an unset shell variable, to mean every interface.
  if (host === '') throw new InvalidArgumentError('Give an address, such as 127.0.0.1.');
  return host.toLowerCase();
}

function portOption(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Give a port from 0 to 65535.');
  return Number(text);
}

function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (isIPv4(host) && host.startsWith('127.'));
}
