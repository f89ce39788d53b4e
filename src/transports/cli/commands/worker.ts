import { type Command, InvalidArgumentError } from 'commander';
import { DEFAULT_POOL } from '../../../catalog/worker-pool.js';
import { action, type Invocation } from '../invocation.js';
import { stopRequested } from '../signals.js';
import { UsageError } from '../usage.js';

const MAX_SLOTS = 1024;
const MAX_PORT = 65_535;

interface WorkerOptions {
  pool?: string[];
  slots?: number;
  host: string;
  port?: number;
}

export function addWorker(program: Command): void {
  program
    .command('worker')
    .description("run a cluster's queued calls")
    .option(
      '--pool <names>',
      'the pools to serve, such as gpu,default (default: the skills that name none)',
      poolOption,
    )
    .option('--slots <number>', 'calls at once (default: as CPU and memory allow)', between(1, MAX_SLOTS))
    .option('--port <number>', 'serve /healthz, /readyz and /metrics here; 0 picks a free port', between(0, MAX_PORT))
    .option('--host <address>', 'the address for --port', '127.0.0.1')
    .action(action((invocation, options: WorkerOptions) => work(invocation, options)));
}

async function work(
  invocation: Invocation,
  { pool: pools = [DEFAULT_POOL], slots, host, port }: WorkerOptions,
): Promise<void> {
  const { terminal } = invocation;
  // Node takes an empty host, as from an unset shell variable, to mean every interface.
  if (host.trim() === '') throw new UsageError('--host needs an address, such as 127.0.0.1.');
  const stopped = stopRequested();
  await invocation.withRuntime(
    async (runtime) => {
      const probes =
        port === undefined
          ? undefined
          : await (await import('../../http/probe-server.js')).startProbeServer(runtime, { host, port });
      const message = `working for ${pools.join(', ')}${probes ? `; listening on ${probes.url}` : ''}`;
      terminal.result({ message, pools, ...(probes && { url: probes.url }) }, () => message);

      await stopped;
      terminal.note('Stopping once running calls have finished. A second signal stops at once.');
      // The port stays open meanwhile, or a failed liveness check would cut the drain short.
      await runtime.close();
      await probes?.close();
    },
    { longLived: true, recovers: true, worker: { pools, slots } },
  );
}

function poolOption(text: string, earlier: string[] = []): string[] {
  const names = text.split(',').map((name) => name.trim());
  if (!names.every((name) => /^[a-z][a-z0-9_-]{0,63}$/.test(name)))
    throw new InvalidArgumentError('Give names of lowercase letters, digits, "-" and "_", with commas between them.');
  return [...new Set([...earlier, ...names])];
}

function between(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a number from ${least} to ${most}.`);
  };
}
