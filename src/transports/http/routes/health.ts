import { SkillError } from '../../../core/errors.js';
import { ok } from '../reply.js';
import type { Route } from '../route.js';

export const HEALTH_ROUTES: Route[] = [
  {
    method: 'GET',
    path: '/healthz',
    operation: 'checkAlive',
    summary: 'Tell whether the process answers',
    probe: true,
    answers: { 200: 'Done' },
    handle: () => ok({ ok: true }),
  },
  {
    method: 'GET',
    path: '/readyz',
    operation: 'checkReady',
    summary: 'Tell whether calls can be served, or answer 503 with the reasons in `error.details.obstacles`',
    probe: true,
    answers: { 200: 'Done' },
    async handle({ runtime }) {
      const obstacles = await runtime.obstacles();
      if (obstacles.length === 0) return ok({ ok: true });
      throw new SkillError('SKILL_UNAVAILABLE', `Calls cannot be served just now. ${obstacles.join(' ')}`, {
        retryable: true,
        details: { obstacles },
      });
    },
  },
];
