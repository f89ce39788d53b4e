import assert from 'node:assert/strict';
import { stringify } from 'yaml';
import { eventually } from './client.js';
import { killMarked } from './processes.js';
import { coded, FAULTY } from './project.js';

const PYTHON = `import os, time

def execute(input, context):
    if input.get("fault") == "crash":
        os._exit(3)
    if input.get("fault") == "hang":
        time.sleep(50)
    return {"text": input["text"]}
`;

/** An MCP server whose one tool repeats its text and counts the calls to this process. */
const SERVER = `let calls = 0;
const tool = { name: 'repeat', inputSchema: { type: 'object' } };
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const send = (body) => console.log(JSON.stringify({ jsonrpc: '2.0', id, ...body }));
  if (id === undefined) return;
  if (method === 'initialize')
    return send({ result: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'soak', version: '1' } } });
  if (method === 'tools/list') return send({ result: { tools: [tool] } });
  if (method !== 'tools/call') return send({ error: { code: -32601, message: 'Unknown method' } });
  const { text, fault } = params.arguments;
  if (fault === 'crash') process.exit(3);
  if (fault !== 'hang') send({ result: { content: [], structuredContent: { text, calls: ++calls } } });
});
`;

const RUNS_BASH = `const { stdout } = await require('node:util').promisify(require('node:child_process').execFile)(
  'bash', ['-c', input.command, 'bash', input.text], { cwd: require('node:os').tmpdir() });
  return { text: stdout };`;

/** The skills that are not plain JavaScript. Each `-faulty` twin has processes of its own, so its faults hit no other call. */
export function kindFiles({ expireHours }) {
  const manifest = (id, keys) => ({
    [`skills/${id}/skill.yaml`]: stringify({ id, description: `The ${id} skill.`, ...keys }),
  });
  const server = (id, keys) =>
    manifest(id, {
      side_effect: false,
      filesystem: { folders: { code: 'read' } },
      mcp: { exec: 'node', args: ['${folders.code}/server.cjs', id], tool: 'repeat' },
      ...keys,
    });
  const brief = { ...FAULTY, side_effect: false, timeout_ms: 3000 };
  return {
    ...coded('program', RUNS_BASH, { programs: ['bash'] }),
    ...coded('program-faulty', RUNS_BASH, { ...brief, programs: ['bash'] }),
    ...manifest('python', { side_effect: false }),
    ...manifest('python-faulty', brief),
    'skills/python/main.py': PYTHON,
    'skills/python-faulty/main.py': PYTHON,
    ...manifest('shell', { timeout_ms: 14_000, shell: { expire_hours: expireHours } }),
    ...manifest('script', { script: { skills: ['echo', 'effect', 'throws'] } }),
    ...manifest('script-faulty', { ...brief, script: { skills: ['echo'] } }),
    ...server('server'),
    ...server('server-faulty', brief),
    'server/server.cjs': SERVER,
  };
}

/** As `activities`, for those skills. `pid` is the server's. */
export function kindActivities(client, pid, leaps) {
  const text = async (id, input) => (await client.output(id, input)).text;
  const inTurn =
    (...acts) =>
    (text, turn) =>
      acts[turn % acts.length](text);
  const hangs = (id, more) => (text) => client.fails(id, { text, fault: 'hang', ...more }, 'TIMEOUT');
  const crashes = (id, more) => (text) => client.fails(id, { text, fault: 'crash', ...more }, 'PROCESS_CRASHED');
  const shell = (command, more) => client.output('shell', { command, workspace: 'faulty', ...more });
  const kill = (mark) => eventually(`a process named ${mark}`, () => killMarked(pid, mark));

  return {
    program: [
      1,
      async (given) =>
        assert.equal(await text('program', { text: given, command: 'printf %s "$1" > f; cat f | cat' }), given),
      1,
    ],
    'program, fault': [
      0.1,
      inTurn(
        hangs('program-faulty', { command: '(sleep 50 &); echo x > f; sleep 50' }),
        crashes('program-faulty', { command: 'sleep 50 & kill -9 $PPID; wait' }),
        (text) => client.fails('program-faulty', { text, command: 'exit 4' }, 'SKILL_EXECUTION_FAILED'),
      ),
      1,
    ],
    python: [2, async (given) => assert.equal(await text('python', { text: given }), given)],
    'python, fault': [0.1, inTurn(hangs('python-faulty'), crashes('python-faulty')), 1],
    shell: [
      0.5,
      leaps.between(async (text) => {
        const { stdout, files } = await client.output('shell', { command: `echo ${text} | tee note.txt` });
        assert.equal(stdout, `${text}\n`);
        assert.equal(await (await client.send('GET', `/v1/files/${files[0].ref}`)).text(), stdout);
      }),
      1,
    ],
    'shell, fault': [
      0.15,
      inTurn(
        async () => assert.equal((await shell('sleep 50', { timeout_ms: 300 })).timed_out, true),
        async (text) => assert.equal((await shell(`(sleep 50 &); echo ${text}`)).stdout, `${text}\n`),
        async (text) => {
          const [{ exit_code }] = await Promise.all([shell(`(exec -a ${text} sleep 50)`), kill(text)]);
          assert.equal(exit_code, 137);
        },
      ),
      1,
    ],
    script: [
      0.15,
      async (text) => {
        const code = `const { text } = await skills.echo({ text: '${text}' });
          return [await skills.effect({ text }), await skills.throws({ text }).catch((error) => error.code)];`;
        assert.deepEqual((await client.output('script', { code })).result, [{ text }, 'SKILL_EXECUTION_FAILED']);
      },
      1,
    ],
    'script, fault': [
      0.08,
      inTurn(
        () =>
          client.fails('script-faulty', { code: 'await new Promise((end) => setTimeout(end, 50_000));' }, 'TIMEOUT'),
        (text) => client.fails('script-faulty', { code: `throw new Error('${text}');` }, 'SKILL_EXECUTION_FAILED'),
      ),
      1,
    ],
    server: [2, async (text) => assert.equal((await client.output('server', { text })).data.text, text)],
    'server, fault': [0.1, inTurn(hangs('server-faulty'), crashes('server-faulty')), 1],
  };
}
