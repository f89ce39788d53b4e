import { PAGING } from '../../../core/operation.js';
import { perform, type RuntimeOperation } from '../../../operations/operation.js';
import { pageById } from '../paging.js';
import { ok } from '../reply.js';
import type { Route } from '../route.js';

export function routeOf(entry: RuntimeOperation): Route {
  const { name, summary, input = {}, answer = 'Done', paged } = entry;
  const [method, path] = entry.route.split(' ') as [Route['method'], string];
  const inPath = /\{(\w+)\}/.exec(path)?.[1];
  return {
    method,
    path,
    operation: name,
    summary,
    ...(method === 'POST' ? { body: input } : { query: { ...input, ...(paged && PAGING) } }),
    answers: { [entry.location ? 202 : 200]: answer },
    async handle({ runtime, caller, subject, query, body }) {
      const output = await perform(entry, runtime, caller, { ...query, ...body, ...(inPath && { [inPath]: subject }) });
      if (entry.location) return { status: 202, body: output, headers: { location: entry.location(output) } };
      if (!Array.isArray(output)) return ok(output ?? { ok: true });
      return ok(paged ? pageById(output, query) : { items: output });
    },
  };
}
