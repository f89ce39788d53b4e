import type { IncomingMessage } from 'node:http';
import { SkillError } from '../../core/errors.js';
import type { Attempt } from './attempt.js';
import type { Outgoing } from './send.js';
import { isReading } from './template/template.js';
import { parseBase } from './template/url.js';

const MAX_REDIRECTS = 5;

export function isRedirect({ statusCode = 0, headers }: IncomingMessage): boolean {
  return [301, 302, 303, 307, 308].includes(statusCode) && headers.location !== undefined;
}

/** The request that a redirect asks for. Its host is checked as any other is, when it connects. */
export function redirected(
  request: Outgoing,
  reply: IncomingMessage,
  { call, host, redirects, tokenMask }: Attempt,
): Outgoing {
  const {
    statusCode: status = 0,
    headers: { location = '' },
  } = reply;
  const refuse = (reason: string): SkillError =>
    new SkillError('SKILL_EXECUTION_FAILED', `${host} answered ${status}, a redirect that ${reason}.`, {
      retryable: false,
      details: { status },
    });
  if (redirects >= MAX_REDIRECTS) throw refuse(`follows ${MAX_REDIRECTS} others, which is the limit`);
  const url = parseBase(URL.parse(location, request.url.href)?.href ?? '');
  if (typeof url === 'string') throw refuse(url);
  if (request.url.protocol === 'https:' && url.protocol === 'http:') throw refuse('leads from https to http');
  if (status < 303 && !isReading(request.method)) {
    throw refuse(`would turn the ${request.method} into a GET. Give the skill the URL that it leads to`);
  }
  const next = { ...request, url, headers: new Map(request.headers) };
  if (status === 303 && !isReading(request.method)) {
    Object.assign(next, { method: 'GET', body: undefined });
    next.headers.delete('content-type');
  }
  if (url.origin === request.url.origin) return next;
  if (next.body) throw refuse(`would send the body to another origin, ${url.origin}`);
  // Many servers copy the query into a redirect, key and all.
  if ([call.attempt.secrets?.mask(url.href), tokenMask?.text(url.href)].some((masked) => masked && masked !== url.href))
    throw refuse('would send a secret to another origin');
  return { ...next, headers: new Map([...next.headers].filter(([name]) => name === 'accept')) };
}
