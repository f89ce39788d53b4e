import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { HANDSHAKE } from '../harness/mcp.js';

const PATIENCE_MS = 60_000;

/** The server as its callers see it. */
export class Client {
  #url;
  #token;

  constructor(url, token) {
    this.#url = url;
    this.#token = token;
  }

  as(token) {
    return new Client(this.#url, token);
  }

  send(method, path, body, { headers, signal = AbortSignal.timeout(PATIENCE_MS) } = {}) {
    const common = { authorization: `Bearer ${this.#token}`, 'content-type': 'application/json' };
    return fetch(this.#url + path, { method, body, signal, headers: { ...common, ...headers } });
  }

  async json(method, path, value, options) {
    return (await this.send(method, path, value && JSON.stringify(value), options)).json();
  }

  call(id, input, { body, ...options } = {}) {
    return this.json('POST', `/v1/skills/${id}/call`, { input, ...body }, options);
  }

  async output(id, input, options) {
    const result = await this.call(id, input, options);
    assert.ok(result.ok, JSON.stringify(result));
    return result.output;
  }

  async fails(id, input, code) {
    const result = await this.call(id, input);
    assert.equal(result.error?.code, code, JSON.stringify(result));
    return result;
  }

  async mcp(method, params) {
    const headers = { accept: 'application/json, text/event-stream', 'mcp-protocol-version': HANDSHAKE };
    const reply = await this.send('POST', '/mcp', JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }), {
      headers,
    });
    const text = await reply.text();
    return JSON.parse(/^data: *(\{.*)$/m.exec(text)?.[1] ?? text);
  }
}

/** Asks until the answer is truthy. */
export async function eventually(what, ask) {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await delay(200)) {
    const answer = await ask();
    if (answer) return answer;
  }
  throw new Error(`Waited ${PATIENCE_MS} ms for ${what}`);
}
