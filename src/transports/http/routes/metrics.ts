import { CONTENT_TYPE } from '../../../telemetry/metrics/exposition.js';
import type { Route } from '../route.js';

export const METRICS_ROUTES: Route[] = [
  {
    method: 'GET',
    path: '/metrics',
    operation: 'scrapeMetrics',
    summary: "Give this server's figures in Prometheus's text format",
    answers: { 200: 'bytes' },
    async handle({ runtime, caller, response }) {
      const text = await runtime.metrics.scrape(caller);
      response.writeHead(200, {
        'content-type': CONTENT_TYPE,
        'content-length': Buffer.byteLength(text),
        'cache-control': 'no-store',
        'x-content-type-options': 'nosniff',
      });
      response.end(text);
    },
  },
];
