import { type Agent, type ClientRequest, type IncomingMessage, request } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { Attempt } from './attempt.js';
import type { Body } from './body.js';
import type { ConnectOptions } from './connections.js';
import type { RequestHead } from './template/request.js';
import { portOf } from './template/url.js';

export interface Outgoing extends RequestHead {
  body?: Body | undefined;
  /** It only prepares for the skill's own request, so the call has not begun with it. */
  preliminary?: true;
}

const DEFAULT_HEADERS = {
  accept: 'application/json, */*;q=0.8',
  // Not deflate, under which name some servers send another format.
  'accept-encoding': 'gzip, br',
  'user-agent': 'skillyard',
};

/** Makes one request, and gives its reply as soon as the headers have come. */
export function send(
  { method, url, headers, body, preliminary }: Outgoing,
  agent: Agent,
  attempt: Attempt,
): Promise<IncomingMessage> {
  attempt.host = url.host;
  const options: ConnectOptions = {
    agent,
    attempt,
    method,
    host: url.hostname,
    port: portOf(url),
    path: url.pathname + url.search,
    headers: {
      host: url.host,
      ...DEFAULT_HEADERS,
      ...(body && { 'content-type': body.type, 'content-length': body.size }),
      ...Object.fromEntries(headers),
    },
  };
  return new Promise((resolve, reject) => {
    const outgoing = request(options).on('error', reject);
    outgoing.once('response', (reply) => {
      attempt.touch();
      // A server that answers before it has read the body may never read the rest.
      reply.once('close', () => outgoing.writableFinished || outgoing.destroy());
      resolve(reply);
    });
    outgoing.once('socket', () => void write(outgoing, { body, preliminary }, attempt).catch(reject));
    attempt.onAbort(() => {
      reject(attempt.failure);
      outgoing.destroy();
    });
  });
}

/** Node holds the headers back until the first write, so nothing has left before this. */
async function write(
  outgoing: ClientRequest,
  { body, preliminary }: Pick<Outgoing, 'body' | 'preliminary'>,
  attempt: Attempt,
): Promise<void> {
  const { call } = attempt;
  if (!preliminary && !call.attempt.began && call.beforeBegin && !attempt.failure) await call.beforeBegin();
  if (attempt.failure || outgoing.destroyed) return;
  if (!preliminary) call.attempt.begin();
  attempt.touch();
  if (!body) return void outgoing.end();
  await pipeline(async function* () {
    for (const chunk of body.chunks) {
      for await (const bytes of typeof chunk === 'function' ? await chunk() : [chunk]) {
        attempt.touch();
        yield bytes as Buffer;
      }
    }
  }, outgoing);
}
