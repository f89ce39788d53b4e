// A host that runs trees for a test, as whichever user started it. It lies beside a copy of dist/.
import dns from 'node:dns/promises';
import { cpSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { landlockAbi } from './dist/sandbox/launcher/landlock.js';
import { linuxConfinement } from './dist/sandbox/confine/linux.js';
import { findNodeLibraries, nodeInterpreter } from './dist/sandbox/confine/node-interpreter.js';
import { compileFilter } from './dist/sandbox/confine/seccomp-filter.js';
import { seccompRules } from './dist/sandbox/confine/seccomp-rules.js';
import { Resolver } from './dist/egress/resolver.js';
import { launchTree } from './dist/sandbox/programs/launch-tree.js';
import { socketRules } from './dist/sandbox/programs/socket-rules.js';
import { Supervisor } from './dist/sandbox/programs/supervisor.js';
import { allForked, untilForked } from './forked.js';

const supervisor = new Supervisor();
const trees = new Map();
/** Where the last project remembers its probes. */
let proofs;

process.on('disconnect', () => supervisor.close());
process.on('message', async ({ id, action, ...rest }) => {
  const send = (event, value) => process.connected && process.send({ id, event, value }, () => {});
  if (action === 'start') return start(id, rest, send);
  if (action === 'call') return send('called', { result: await call(rest), landlockAbi: landlockAbi() });
  if (action === 'write') return trees.get(id).child.stdin.write(rest.text);
  if (action === 'exit') return process.exit(0);
  await trees.get(id)[action]();
  send(action);
});

async function call({ dir, names = {}, input, forked }) {
  dns.lookup = async (name) => (names[name] ?? []).map((address) => ({ address }));
  syncBuiltinESMExports();
  const { createYard } = await import('./dist/index.js');
  const yard = await createYard({ dir, log() {} });
  if (proofs) cpSync(proofs, `${dir}/.skillyard/probes`, { recursive: true });
  if (forked) await untilForked(yard);
  const result = { ...(await yard.call('run', input)), forked: allForked() };
  await yard.close();
  if (result.ok) proofs = `${dir}/.skillyard/probes`;
  return result;
}

async function start(id, options, send) {
  const { allowed = [], names = {}, intercepted, live = true, proxy, folder, disk, limits, script } = options;
  if (proxy) process.env.HTTPS_PROXY = proxy;
  else delete process.env.HTTPS_PROXY;
  const [failures, lookups] = [[], []];
  const find = async (name) => {
    lookups.push(name);
    if (!names[name]) throw Object.assign(new Error('no such name'), { code: 'ENOTFOUND' });
    // Each lookup gives the next address alone, as a service behind many does.
    return [names[name][(lookups.length - 1) % names[name].length]];
  };
  const network = {
    resolver: new Resolver(allowed, find),
    timeoutMs: options.timeoutMs ?? 30_000,
    isLive: () => live,
    onFailure: (target, { code, message }) => failures.push({ target, code, message }),
    interceptor: intercepted && {
      claims: (host) => host === intercepted,
      serve: async (socket, { host, port }) => {
        socket.once('data', () => socket.end(`HTTP/1.0 200 OK\r\n\r\nthe host, for ${host}:${port}`));
      },
    },
  };
  const stdio = ['pipe', 'pipe', 'pipe'];
  const tree = script
    ? supervisor.launch({ plan: await defaultPlan(script, folder), cwd: folder, stdio, network })
    : launchTree(supervisor, {
        places: [],
        hidden: [],
        ...options,
        stdio,
        network,
        scratch: { folder, bytes: 2 ** 28, entries: 50_000, ...disk },
        limits: { memoryBytes: 2 ** 31, processes: 128, threads: 1024, ...limits },
      });
  trees.set(id, tree);
  const { child } = tree;
  child.stdin.on('error', () => {});
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => send(name, text));
  send('pid', child.pid);
  await Promise.all([tree.ended, new Promise((resolve) => child.once('close', resolve))]);
  send('ended', { status: child.exitCode, signal: child.signalCode, reason: tree.reason, failures, lookups });
}

/** The profile of a skill without programs, with the supervisor's sockets alone added. */
async function defaultPlan(script, folder) {
  const confinement = linuxConfinement(nodeInterpreter(await findNodeLibraries()), process.arch);
  const { plan } = confinement.command({ script, folder, memoryMb: 128 });
  return { ...plan, filter: compileFilter([...socketRules(), ...seccompRules(plan.execKey)], process.arch) };
}
