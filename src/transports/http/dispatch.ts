import type { IncomingMessage } from 'node:http';
import type { Caller } from '../../core/caller.js';
import { asSkillError, SkillError } from '../../core/errors.js';
import { checkFields } from '../check-fields.js';
import { isLarge } from '../../core/large-values/turns.js';
import { readObject } from './body.js';
import { challenge } from './challenge.js';
import { shareWith } from './cors.js';
import { endWithToken, isListening } from './listening-streams.js';
import { readQuery } from './query.js';
import { encodeInTurns, failed, send } from './reply.js';
import type { Reply, Route, Visit } from './route.js';
import { createRouter, decodeSegment } from './router.js';
import { ROUTES } from './routes/index.js';
import type { Site } from './site.js';
import { traceRequest } from './trace-request.js';

/** Closing on a client in mid-upload would lose it our answer, so the rest of a refused body is discarded this long. */
const LINGER_MS = 3000;

const findPath = createRouter(ROUTES);

/** Answers one request. Never rejects. */
export async function dispatch(visit: Visit, site: Site): Promise<void> {
  const { runtime, request, response } = visit;
  try {
    const reply = await answer(visit, site);
    if (reply) respond(visit, reply, isLarge(reply.body) ? await encodeInTurns(reply) : undefined);
  } catch (thrown) {
    const error = asSkillError(thrown);
    if (error.code === 'INTERNAL_ERROR') runtime.log({ level: 'error', message: error.message });
    if (response.headersSent) response.destroy();
    else respond(visit, failed({ ok: false, error: error.toJSON() }));
  }
  visit.transfer.end(visit);
  if (!request.complete) setTimeout(() => request.complete || request.destroy(), LINGER_MS).unref();
}

/** In order: Host and Origin, the token, and only then anything that the request carries. */
async function answer(visit: Visit, site: Site): Promise<Reply | void> {
  const { runtime, mcp, chat, request, response, cancellation, transfer } = visit;
  const target = request.url ?? '';
  const mark = target.indexOf('?');
  const match = findPath(mark === -1 ? target : target.slice(0, mark));
  const method = request.method === 'HEAD' ? 'GET' : request.method;
  const route = match?.routes.find((candidate) => candidate.method === method);
  if (route?.probe) return route.handle(visit);

  const foreignOrigin = site.check(request.headers, runtime.settings.http);
  if (foreignOrigin && shareWith(foreignOrigin, request, response)) return;
  if (!match) throw new SkillError('NOT_FOUND', 'There is nothing at this path. /openapi.json lists the routes.');
  if (!route) return wrongMethod(match.routes);

  const search = mark === -1 ? '' : target.slice(mark + 1);
  let caller: Caller | undefined;
  if (!route.public) {
    const token = bearerToken(request);
    const known = runtime.access.authenticate(token, route.door ?? 'http', request.socket.remoteAddress);
    caller = known instanceof Promise ? await known : known;
    transfer.caller = caller;
    if (token !== undefined && isListening(route, request)) endWithToken(visit, token);
  }
  const subject = decodeSegment(match.subject);
  const query = readQuery(search, route);
  const heldBack = transfer.holdBack(visit);
  if (heldBack) await heldBack;
  const body = route.body ? checkFields(await readObject(visit), route.body, 'body', route.unknownKeyHint) : {};
  if (route.public) return route.handle({ ...visit, subject, query, body });
  const exchange = {
    runtime,
    mcp,
    chat,
    request,
    response,
    cancellation,
    transfer,
    caller: caller as Caller,
    subject,
    query,
    body,
  };
  const { tracing } = runtime;
  return tracing && route.headers?.traceparent ? traceRequest(tracing, route, exchange) : route.handle(exchange);
}

function respond({ runtime, request, response }: Visit, reply: Reply, encoded?: Buffer): void {
  if (reply.status === 401) response.setHeader('www-authenticate', challenge(request, runtime.settings));
  send(response, reply, encoded);
}

/** Credentials of another form are an error, so that they never pass for an anonymous caller. */
function bearerToken({ headers: { authorization } }: IncomingMessage): string | undefined {
  if (authorization === undefined) return undefined;
  const token = /^bearer +(.+)$/i.exec(authorization)?.[1];
  if (token) return token;
  throw new SkillError('UNAUTHENTICATED', 'The Authorization header must be the word "Bearer", a space and a token.');
}

function wrongMethod(routes: Route[]): Reply {
  const allow = routes.map(({ method }) => method).join(', ');
  const error = new SkillError('NOT_FOUND', `This path takes only ${allow}.`).toJSON();
  return { status: 405, body: { ok: false, error }, headers: { allow } };
}
