import { startMock } from '../support/mock-server.js';

/** A mock whose `seen` fills with the requests that it has read whole. */
export async function startRecorder(answer = (_, response) => json(response, {})) {
  const seen = [];
  const mock = await startMock(async (request, response) => {
    const { method, url, headers, socket } = request;
    const body = Buffer.concat(await request.toArray());
    seen.push({ method, url, headers, socket, body });
    answer(seen.at(-1), response);
  });
  return { ...mock, seen };
}

export function json(response, value, status = 200, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(value));
}
