import { type IncomingMessage, STATUS_CODES } from 'node:http';
import type { GrantedSecrets } from '../../core/call.js';
import { type ErrorCode, SkillError } from '../../core/errors.js';
import { codeOf, NetworkError } from '../../egress/network-error.js';
import type { Attempt } from './attempt.js';

/** These statuses blame the request, not the service, so they do not count toward a breaker. */
const CALLERS_MISTAKES = new Set([400, 404, 409, 410, 412, 413, 414, 416, 422]);
const CREDENTIALS_ADVICE = {
  caller: ' Check your own secret for this skill: it may have expired.',
  setup: " The operator should check the skill's credentials.",
};

export function statusFailure({ call, host, redirects }: Attempt, reply: IncomingMessage, excerpt: string): SkillError {
  const status = reply.statusCode ?? 0;
  const waitMs = retryAfterMs(reply.headers);
  const fault = status === 401 || status === 403 ? credentialsFault(call.attempt.secrets) : undefined;
  const advice = fault ? CREDENTIALS_ADVICE[fault] : '';
  const answer = `${status} ${STATUS_CODES[status] ?? ''}`.trim();
  return new SkillError(codeFor(status), `${host} answered ${answer}${excerpt ? `: ${excerpt}` : '.'}${advice}`, {
    retryable: [408, 425, 429].includes(status) || (status >= 500 && status !== 501 && status !== 505),
    // The request that was redirected may have done its work.
    noEffect: status >= 400 && status < 500 && redirects === 0,
    details: { status, ...(fault && { fault }), ...(waitMs !== undefined && { retry_after_ms: waitMs }) },
  });
}

export function connectionFailure({ skill, call, host }: Attempt, error: unknown): SkillError {
  if (error instanceof SkillError) return error;
  const code = codeOf(error);
  if (error instanceof NetworkError && code === 'NETWORK_DENIED') {
    return new SkillError('NETWORK_DENIED', error.message, { details: { host } });
  }
  const what = call.attempt.began ? `got no whole reply from ${host}` : `could not connect to ${host}`;
  const untrusted = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code);
  const advice = untrusted ? ' If its certificate is from your own authority, name that in NODE_EXTRA_CA_CERTS.' : '';
  const cause = error instanceof NetworkError ? error.message : `${code}.`;
  return new SkillError('SKILL_EXECUTION_FAILED', `"${skill.id}" ${what}: ${cause}${advice}`, {
    retryable: !untrusted,
    details: { cause: code, ...(call.attempt.began && { connection: 'lost' }) },
  });
}

function credentialsFault(secrets: GrantedSecrets | undefined): 'caller' | 'setup' {
  return secrets && Object.keys(secrets.values).some((name) => !(name in secrets.shared)) ? 'caller' : 'setup';
}

function codeFor(status: number): ErrorCode {
  if (status === 429) return 'RATE_LIMITED';
  if (status === 504) return 'TIMEOUT';
  return CALLERS_MISTAKES.has(status) ? 'INVALID_INPUT' : 'SKILL_EXECUTION_FAILED';
}

export function retryAfterMs(headers: IncomingMessage['headers']): number | undefined {
  const exactMs = Number(headers['retry-after-ms']);
  if (exactMs > 0 && exactMs < 1e12) return Math.ceil(exactMs);
  const header = headers['retry-after'] ?? '';
  const waitMs = /^\d{1,9}$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(waitMs) ? undefined : Math.max(waitMs, 0);
}
