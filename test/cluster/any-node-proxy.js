import { request as forward } from 'node:http';
import { text } from 'node:stream/consumers';
import { ADMIN_TOKEN } from '../support/cli.js';
import { startMock } from '../support/mock-server.js';

/** A balancer with no affinity. `seen` holds each request's body and the index of the server that got it. */
export async function startRoundRobin(servers) {
  const seen = [];
  const { url } = await startMock(async (request, response) => {
    const body = await text(request).catch(() => '');
    const index = seen.length % servers.length;
    seen.push({ index, body });
    const { method, headers } = request;
    const upstream = forward(servers[index].url + request.url, { method, headers, agent: false }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on('error', () => response.destroy()).pipe(response);
    });
    upstream.on('error', () => response.destroy()).end(body);
    response.on('close', () => upstream.destroy());
  });

  /** Sends JSON, and gives the body of the answer. */
  async function ask(method, path, body, token = ADMIN_TOKEN) {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    return (await fetch(url + path, { method, headers, ...(body && { body: JSON.stringify(body) }) })).json();
  }

  return {
    url,
    seen,
    ask,
    call: (id, input = {}, more = {}, token) => ask('POST', `/v1/skills/${id}/call`, { input, ...more }, token),
    /** Runs `step`, which makes one request, on each server in turn. */
    async onEach(step) {
      const answers = [];
      while (answers.length < servers.length) answers.push(await step());
      return answers;
    },
  };
}
