import { connectHttp, headerLines } from './http.js';
import { within } from './measure.js';
import { connectPipe } from './pipe.js';
import { checkEcho } from './skillyard.js';

export const HANDSHAKE = '2025-11-25';
export const STATELESS = '2026-07-28';

const CLIENT = { name: 'bench', version: '1.0.0' };
const ENVELOPE = {
  'io.modelcontextprotocol/protocolVersion': STATELESS,
  'io.modelcontextprotocol/clientCapabilities': {},
  'io.modelcontextprotocol/clientInfo': CLIENT,
};
const INITIALIZE = {
  jsonrpc: '2.0',
  id: 0,
  method: 'initialize',
  params: { protocolVersion: HANDSHAKE, capabilities: {}, clientInfo: CLIENT },
};
const INITIALIZED = { jsonrpc: '2.0', method: 'notifications/initialized' };

/** Gives a function that sends any request to a started server over its stdio, and gives the result. */
export async function stdioSession(started) {
  const send = connectPipe(started);
  let lastId = 0;
  const request = async (method, params) => {
    const id = lastId++;
    return resultOf(await within(send({ jsonrpc: '2.0', id, method, params }), method), id);
  };
  await request(INITIALIZE.method, INITIALIZE.params);
  void send(INITIALIZED);
  return request;
}

/** The same over HTTP. Each call of the function that this gives opens one more connection in the session. */
export async function httpSession(bench, { url, headers }) {
  const connect = () => connectMcp(bench, url, headers);
  const sessionHeaders = await shakeHands(connect());
  let lastId = 0;
  return () => {
    const connection = connect();
    return async (method, params) => {
      const id = ++lastId;
      const reply = await connection.send('POST', '/mcp', { jsonrpc: '2.0', id, method, params }, sessionHeaders);
      return resultOf(messageOf(reply), id);
    };
  };
}

/** Gives a function that makes one checked echo call to a started server, over its stdio. */
export async function stdioEcho(started, { revision, tool }) {
  const send = connectPipe(started);
  if (revision === HANDSHAKE) {
    resultOf(await within(send(INITIALIZE), 'the handshake'), INITIALIZE.id);
    void send(INITIALIZED);
  }
  return toolCalls(revision, tool, echoWork())(send);
}

/** Gives one such function for each caller, each on a connection of its own. */
export function httpEchoes(bench, { read, ...options }) {
  return httpCallers(bench, { ...options, work: echoWork(read) });
}

/** The same for any tool. `work` makes the input of the call with a given number, and checks the text of its result. */
export async function httpCallers(bench, { url, headers, revision, tool, callers, work }) {
  const connect = () => connectMcp(bench, url, headers);
  const callHeaders =
    revision === HANDSHAKE
      ? await shakeHands(connect())
      : headerLines({ 'mcp-protocol-version': revision, 'mcp-method': 'tools/call', 'mcp-name': tool });
  const over = toolCalls(revision, tool, work);
  return Array.from({ length: callers }, () => {
    const connection = connect();
    return over(async (message) => messageOf(await connection.send('POST', '/mcp', message, callHeaders)));
  });
}

function connectMcp(bench, url, headers) {
  const connection = connectHttp(url, { accept: 'application/json, text/event-stream', ...headers });
  bench.defer(connection.close);
  return connection;
}

async function shakeHands(connection) {
  const reply = await connection.send('POST', '/mcp', INITIALIZE);
  resultOf(messageOf(reply), INITIALIZE.id);
  const session = /^mcp-session-id: *(\S+)/im.exec(reply.head)?.[1];
  const headers = headerLines({ 'mcp-protocol-version': HANDSHAKE, ...(session && { 'mcp-session-id': session }) });
  await connection.send('POST', '/mcp', INITIALIZED, headers);
  return headers;
}

/** Every call has a text of its own, so that no cache can answer it. */
export function echoWork(read = JSON.parse) {
  return { input: (id) => ({ text: `call ${id}` }), check: (text, input) => checkEcho(read(text), input.text) };
}

/** Callers of one session share the ids. */
function toolCalls(revision, name, work) {
  const _meta = revision === STATELESS ? ENVELOPE : undefined;
  let lastId = 0;
  return (send) => async () => {
    const id = ++lastId;
    const input = work.input(id);
    const reply = await send({ jsonrpc: '2.0', id, method: 'tools/call', params: { name, arguments: input, _meta } });
    work.check(resultOf(reply, id).content[0].text, input);
  };
}

function messageOf({ head, body }) {
  const json = body.startsWith('{') ? body : /^data: *(\{.*)$/m.exec(body)?.[1];
  if (!json) throw new Error(`Not an MCP reply: ${head}\n${body}`);
  return JSON.parse(json);
}

function resultOf(reply, id) {
  if (reply.id !== id || !reply.result || reply.result.isError) throw new Error(`Bad reply: ${JSON.stringify(reply)}`);
  return reply.result;
}
