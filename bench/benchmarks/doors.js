import { ok, strictEqual } from 'node:assert';
import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import {
  callersOf,
  compareDoors,
  MCP_HTTP,
  MCP_STDIO,
  mcpHttpDoor,
  mcpStdioDoor,
  openDoors,
} from '../harness/doors.js';
import { peer, startProxy } from '../harness/peers.js';
import { settings, skill } from '../harness/skills.js';
import { startServer } from '../harness/skillyard.js';
import { echo, rows } from '../work/calls.js';
import { FUNCTIONS } from '../work/functions.js';

const DOORS = [MCP_HTTP, MCP_STDIO, 'HTTP'];
const LINES = 200_000;

/** A shell, a script and an imported server, through the doors of a server. Each has its default manifest. */
export default async function doors(bench) {
  const server = peer('sdk-rows');
  const dir = bench.project(
    skill('echo'),
    manifest('shell', { shell: {} }),
    manifest('script', { script: { skills: ['echo'] } }),
    manifest('rows', {
      filesystem: { folders: { code: 'read' } },
      mcp: { exec: 'node', args: ['${folders.code}/peers/sdk-rows.js'], tool: 'rows' },
      input_schema: FUNCTIONS.rows.input,
    }),
    settings({ skills: { rows: { folders: { code: dirname(dirname(server)) } } } }),
  );
  const opened = await openDoors(bench, dir, await startServer(bench, dir));
  const through = (count, work) => DOORS.map((door) => ({ door, callers: callersOf(opened[door], count, work) }));
  for (const [, compare] of bench.chosen({ shell, script, imported })) await compare(bench, through, server);
}

async function shell(bench, through) {
  const inBash = async (_tool, { command }) => {
    const { stdout } = await promisify(execFile)('bash', ['-c', command], { maxBuffer: Infinity });
    return { stdout };
  };
  for (const [what, before] of [
    ['a shell runs echo', ''],
    [`a shell prints ${LINES} lines`, `seq ${LINES}; `],
  ]) {
    const input = (id) => ({ command: `${before}echo ${id}` });
    const check = ({ stdout }, { command }) =>
      ok(stdout.endsWith(`${command.split(' ').at(-1)}\n`), stdout.slice(-200));
    const ours = through(1, { tool: 'shell', input, check: (text, sent) => check(JSON.parse(text), sent) });
    await compareDoors(bench, what, ours, [{ name: 'bash -c', callers: callersOf(() => inBash, 1, { input, check }) }]);
  }
}

async function script(bench, through) {
  for (const calls of [3, 300]) {
    const code = (id) => `let same = 0;
      for (let n = 0; n < ${calls}; n++) if ((await skills.echo({ text: '${id} ' + n })).text === '${id} ' + n) same++;
      return same;`;
    const check = (text) => strictEqual(JSON.parse(text).result, calls);
    const oneByOne = through(1, echo).map(({ door, callers: [call] }) => {
      const callAll = async () => {
        for (let made = 0; made < calls; made++) await call();
      };
      return { door, name: 'the calls one by one', callers: [callAll] };
    });
    const scripts = through(1, { tool: 'script', input: (id) => ({ code: code(id) }), check });
    await compareDoors(bench, `scripts of ${calls} calls, with no pause between`, scripts, oneByOne);
  }
}

async function imported(bench, through, server) {
  const proxy = await mcpHttpDoor(bench, { url: await startProxy(bench, server) });
  const direct = await mcpStdioDoor(bench.start([server]));
  for (const [count, callers] of [
    [5, 32],
    [5000, 4],
  ]) {
    const work = rows(count);
    // A skill's output holds the tool's text.
    const ours = through(callers, { ...work, check: (text, sent) => work.check(JSON.parse(text).text, sent) });
    await compareDoors(bench, `an imported server gives ${count} rows, ${callers} at once`, ours, [
      { door: MCP_HTTP, name: 'mcp-proxy', callers: callersOf(proxy, callers, work) },
      { door: MCP_STDIO, name: 'a direct connection', callers: callersOf(direct, callers, work) },
    ]);
  }
}

function manifest(id, keys) {
  return { [`skills/${id}/skill.yaml`]: JSON.stringify({ id, description: `Does the work "${id}".`, ...keys }) };
}
