import { createInterface } from 'node:readline';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, vi } from 'vitest';
import { ADMIN_TOKEN, spawnCli, startServer } from '../../support/cli.js';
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
export async function connect(dir, transportName, era, { tags } = {}) {
  if (transportName === 'http') return connectTo(`${(await startServer(dir)).url}/mcp?tags=${tags ?? ''}`, era);
  const args = [CLI, 'mcp', '--dir', dir, ...(tags ? ['--tags', tags] : [])];
  return open(new StdioClientTransport({ command: process.execPath, args, stderr: 'ignore' }), era);
}

export function connectTo(url, era) {
  const requestInit = { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } };
  return open(new StreamableHTTPClientTransport(new URL(url), { requestInit }), era);
}

/** `skillyard mcp`, spoken to line by line. */
export function startStdio(dir) {
  const cli = spawnCli(dir, ['mcp']);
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
    ...(modern && { 'mcp-protocol-version': MODERN, 'mcp-method': message.method, 'mcp-name': message.params.name }),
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

async function open(transport, era) {
  const client = new Client(
    { name: 'test', version: '1' },
    era === MODERN ? { versionNegotiation: { mode: 'auto' } } : {},
  );
  onTestFinished(() => client.close());
  await client.connect(transport);
  return client;
}
