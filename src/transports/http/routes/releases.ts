import { ok } from '../reply.js';
import type { CallerRoute, Exchange, Fields, Route } from '../route.js';

const NOTE: Fields = { note: { type: 'string', description: 'Why, and what to use in its place.' } };

export const RELEASE_ROUTES: Route[] = [
  change('enable', 'Switch a skill on', {}, ({ runtime, caller, subject }) => runtime.releases.enable(caller, subject)),
  change('disable', 'Switch a skill off', NOTE, ({ runtime, caller, subject, body }) =>
    runtime.releases.disable(caller, subject, body.note as string | undefined),
  ),
  {
    ...change('deprecate', 'Mark a skill as deprecated', NOTE, async ({ runtime, caller, subject, body }) => ({
      recent_callers: await runtime.releases.deprecate(caller, subject, body.note as string | undefined),
    })),
    answers: { 200: 'Deprecation' },
  },
  change(
    'rollout',
    'Give a version a share of the calls to its bare id',
    {
      percent: { type: 'number', required: true, description: 'It is the share, from 0 to 100; 0 ends the rollout.' },
      allow_major: { type: 'boolean', description: 'Allows a rollout across major versions.' },
    },
    ({ runtime, caller, subject, body }) =>
      runtime.releases.rollout(caller, subject, {
        percent: body.percent as number,
        allowMajor: body.allow_major === true,
      }),
  ),
  change('promote', 'Make a version the current one', {}, ({ runtime, caller, subject }) =>
    runtime.releases.promote(caller, subject),
  ),
];

function change(
  verb: string,
  summary: string,
  body: Fields,
  act: (exchange: Exchange) => Promise<object | void>,
): CallerRoute {
  return {
    method: 'POST',
    path: `/v1/skills/{id}/${verb}`,
    operation: `${verb}Skill`,
    summary,
    body,
    answers: { 200: 'Done' },
    handle: async (exchange) => ok({ ok: true, ...(await act(exchange)) }),
  };
}
