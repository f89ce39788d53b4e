import { createInterface } from 'node:readline';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, vi } from 'vitest';
import { ADMIN_TOKEN, runCli, spawnCli, startServer } from '../../support/cli.js';
import { startMock } from '../../support/mock-server.js';
import { CLI, skill } from '../../support/project.js';

export const MODERN = '2026-07-28';
export const LEGACY = '2025-11-25';

export const ENVELOPE = {
  'io.modelcontextprotocol/protocolVersion': MODERN,
  'io.modelcontextprotocol/clientCapabilities': {},
};

export const INITIALIZE = {
  jsonrpc: '2.0',
  id: 'first',
  method: 'initialize',
  params: { protocolVersion: LEGACY, capabilities: {}, clientInfo: { name: 'test', version: '1' } },
};

export function until(check) {
  return vi.waitFor(check, { timeout: 20_000, interval: 20 });
}

export function toolCall(id, name, input, era = LEGACY) {
  const params = { name, arguments: input, ...(era === MODERN && { _meta: ENVELOPE }) };
  return { jsonrpc: '2.0', id, method: 'tools/call', params };
}

/** An unknown parameter means nothing to the SDK, and keeps a request off the direct path. */
export function viaSdk(message) {
  return { ...message, params: { ...message.params, unusual: true } };
}

/** The skill `gated`, each of whose calls waits at a mock until the test opens the gate of its `name`. */
export async function startGate(manifest = { side_effect: false }) {
  const waiting = new Map();
  const abandoned = [];
  const mock = await startMock((request, response) => {
    const name = request.url.slice(1);
    waiting.set(name, response);
    response.on('close', () => response.writableEnded || abandoned.push(name));
  });
  const code = `module.exports = async ({ name, size = 0 }, { signal }) => {
    await (await fetch('${mock.url}/' + name, { signal })).text();
    return { name, ...(size && { filler: 'x'.repeat(size) }) };
  };`;
  return {
    files: skill('gated', code, { ...manifest, network_policy: { allowed_hosts: [mock.host] } }),
    abandoned,
    reached: (name) => until(() => expect([...waiting.keys()]).toContain(name)),
    open: (name) => waiting.get(name).end(),
  };
}

/** The official client, connected to a new process of the CLI. */
export async function connect(dir, transportName, era, { tags, tools, args = [], capabilities } = {}) {
  const flags = [...(tools ? ['--tools', tools] : []), ...args];
  if (transportName === 'http') {
    return connectTo(`${(await startServer(dir, flags)).url}/mcp?tags=${tags ?? ''}`, era, { capabilities });
  }
  const all = [CLI, 'mcp', '--dir', dir, ...(tags ? ['--tags', tags] : []), ...flags];
  return open(new StdioClientTransport({ command: process.execPath, args: all, stderr: 'ignore' }), era, capabilities);
}

export function connectTo(url, era, { capabilities, token = ADMIN_TOKEN } = {}) {
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  return open(new StreamableHTTPClientTransport(new URL(url), { requestInit }), era, capabilities);
}

/** `skillyard mcp`, spoken to line by line. */
export function startStdio(dir, args = []) {
  const cli = spawnCli(dir, ['mcp', ...args]);
  const received = [];
  let onAnswer;
  createInterface({ input: cli.child.stdout }).on('line', (line) => {
    received.push(JSON.parse(line));
    if (!received.at(-1).method) onAnswer?.(received.at(-1));
  });
  const send = (message) => cli.child.stdin.write(`${JSON.stringify(message)}\n`);
  const ask = (message) =>
    new Promise((resolve, reject) => {
      onAnswer = resolve;
      void cli.exited.then(() => reject(new Error(`mcp ended: ${cli.output.stderr}`)));
      send(message);
    });
  return { ...cli, received, send, ask };
}

/** Posts with the headers that `message` calls for. `messages` holds the reply's, whether JSON or events. */
export async function post(url, message, headers = {}) {
  const modern = message?.params?._meta?.['io.modelcontextprotocol/protocolVersion'] === MODERN;
  const all = {
    authorization: `Bearer ${ADMIN_TOKEN}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...(modern && {
      'mcp-protocol-version': MODERN,
      'mcp-method': message.method,
      'mcp-name': message.params.name ?? message.params.taskId,
    }),
    ...headers,
  };
  const response = await fetch(`${url}/mcp`, {
    method: 'POST',
    headers: Object.entries(all).filter(([, value]) => value !== undefined),
    body: typeof message === 'string' ? message : JSON.stringify(message),
  });
  const text = await response.text();
  const streamed = response.headers.get('content-type') === 'text/event-stream';
  const texts = streamed ? [...text.matchAll(/^data: (.+)$/gm)].map((match) => match[1]) : [text].filter(Boolean);
  return { status: response.status, headers: response.headers, messages: texts.map((json) => JSON.parse(json)) };
}

/** Sends one 2026-07-28 request over HTTP, as a client with these capabilities, and gives the answer. */
export async function askModern(url, method, params, capabilities, headers) {
  const _meta = { ...ENVELOPE, 'io.modelcontextprotocol/clientCapabilities': capabilities, ...params._meta };
  return (await post(url, { jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } }, headers)).messages.at(-1);
}

export async function createToken(dir, user, role) {
  const { stdout, stderr, status } = await runCli(dir, ['token', 'create', '--user', user, '--role', role]);
  expect(status, stderr).toBe(0);
  return stdout.trim();
}

async function open(transport, era, capabilities = {}) {
  const client = new Client(
    { name: 'test', version: '1' },
    { capabilities, ...(era === MODERN && { versionNegotiation: { mode: 'auto' } }) },
  );
  onTestFinished(() => client.close());
  await client.connect(transport);
  return client;
}
