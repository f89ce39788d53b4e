import { setTimeout as sleep } from 'node:timers/promises';
import type { TokenCalls, TokenRecord } from '../auth/tokens.js';
import { describeOwner, ownerOf } from '../core/caller.js';
import { PAGING } from '../core/operation.js';
import { listed } from '../core/printout.js';
import { integer, listOf, object, pageOf, text, texts } from '../schema/builders.js';
import { operation } from './operation.js';

/** Twice the time in which a running server hears of a change. */
const SPREAD_MS = 500;
const TOKEN = {
  ...texts('id user created_at'),
  roles: listOf(text),
  status: { enum: ['active', 'expired', 'revoked'] },
};
const TOKEN_EXTRAS = texts('expires_at last_used_at tenant label');
const AUDIT_ENTRY = object(
  { ...texts('id at actor door action subject'), times: integer },
  { ...texts('tenant token token_label'), detail: { type: 'object' } },
);

/** No operation makes a token: a model that held an admin's could make a second identity to approve its own calls. */
export const ACCESS_OPERATIONS = [
  operation({
    name: 'showCaller',
    summary: 'Tell whom the token stands for',
    who: 'anyone',
    route: 'GET /v1/caller',
    answer: object({ id: text, roles: listOf(text) }, { tenant: text }),
    run: (_, { id, roles, tenant }) => ({ id, roles, tenant }),
  }),
  operation({
    name: 'listTokens',
    summary: 'List the API tokens',
    who: { admin: 'list tokens' },
    route: 'GET /v1/tokens',
    answer: pageOf(object(TOKEN, TOKEN_EXTRAS)),
    paged: true,
    run: ({ access }, caller) => access.tokens.list(caller),
    command: {
      usage: 'token list',
      print: (tokens) =>
        listed(tokens, {
          header: ['ID', 'USER', 'ROLES', 'STATUS', 'EXPIRES', 'LAST USED', 'LABEL'],
          row: ({ id, user, roles, status, expires_at, last_used_at, label }) => [
            id,
            user,
            roles.join(','),
            status,
            expires_at ?? 'never',
            last_used_at ?? '-',
            label ?? '',
          ],
          none: 'There are no tokens.',
        }),
    },
  }),
  operation({
    name: 'revokeToken',
    summary: 'Stop an API token from working',
    who: { admin: 'revoke a token' },
    input: {
      cancel_calls: {
        type: 'boolean',
        description: 'Cancel its accepted async calls too. Those that wait for approval are always cancelled.',
      },
    },
    route: 'POST /v1/tokens/{id}/revoke',
    answer: object({ ...TOKEN, cancelled_calls: listOf(text), continuing_calls: listOf(text) }, TOKEN_EXTRAS),
    run: ({ access }, caller, { id, cancel_calls }) =>
      access.tokens.revoke(caller, id, { cancelCalls: cancel_calls === true }),
    command: {
      usage: 'token revoke <id>',
      argumentHelp: "the token's id, or the token itself",
      // Whoever reads "revoked" will try the token next.
      print: (revoked) => sleep(SPREAD_MS, { text: describeRevoked(revoked) }),
    },
  }),
  operation({
    name: 'listAudit',
    summary: 'Show who changed, approved or was refused what',
    who: { admin: 'read the audit log' },
    input: {
      actor: {
        type: 'string',
        placeholder: 'text',
        description: "Part of a caller's id, in any letter case. In double quotes, a filter's text must match exactly.",
      },
      tenant: { type: 'string', placeholder: 'name', description: 'Only what callers in this tenant did.' },
      action: { type: 'string', placeholder: 'text', description: 'Part of an action, such as token or revoked.' },
      subject: {
        type: 'string',
        placeholder: 'text',
        description: 'Part of the skill, call or token that an entry is about.',
      },
      token: { type: 'string', placeholder: 'text', description: 'Part of the id or label of the token that acted.' },
      since: {
        type: 'string',
        placeholder: 'time',
        description: 'From this day in UTC, or this time: 2026-03-31T09:00Z.',
      },
      until: { type: 'string', placeholder: 'time', description: 'Up to and including this day or time.' },
      ...PAGING,
    },
    route: 'GET /v1/audit',
    answer: pageOf(AUDIT_ENTRY),
    run: ({ access }, caller, query) => access.audit.list(caller, query),
    command: {
      usage: 'audit',
      print: (page) =>
        listed(page, {
          header: ['AT', 'ACTOR', 'DOOR', 'TOKEN', 'ACTION', 'SUBJECT', 'TIMES', 'DETAIL'],
          row: ({ at, actor, tenant, door, token, action, subject, times, detail }) => [
            at,
            describeOwner(ownerOf({ id: actor, tenant })),
            door,
            token ?? '',
            action,
            subject,
            String(times),
            detail ? JSON.stringify(detail) : '',
          ],
          none: 'No entries found.',
          whole: true,
        }),
    },
  }),
] as const;

function describeRevoked(revoked: TokenRecord & Partial<TokenCalls>): string {
  const { id, user, cancelled_calls: cancelled = [], continuing_calls: continuing = [] } = revoked;
  const lines = [`Revoked ${id}, a token of ${user}.`];
  if (cancelled.length > 0) lines.push(`Cancelled these calls: ${cancelled.join(', ')}`);
  if (continuing.length > 0) {
    lines.push(`These accepted calls go on: ${continuing.join(', ')}`);
    lines.push(`To cancel them, run "skillyard token revoke ${id} --cancel-calls".`);
  }
  return lines.join('\n');
}
