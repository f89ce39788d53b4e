import { NO_RIGHTS } from '../key-rights.js';
import type { Kind } from '../kind.js';
import type { HttpTemplate } from './template/template.js';

declare module '../../core/manifest.js' {
  interface KindSections {
    http?: HttpTemplate;
  }
}

/** Sends the request that the manifest describes. */
export const http: Kind<'http'> = {
  name: 'http',
  traits: { takesSecrets: true, usesNetwork: true, retried: true },
  traitsOf: (manifest) => (manifest.http?.looseOutput ? { looseOutput: true } : undefined),
  yaml: {
    key: 'http',
    loadSchema: async () => (await import('./http-schema.js')).httpSchema,
    check: async (...args) => (await import('./check-http.js')).checkHttp(...args),
  },
  // The request can reach only the hosts and secrets that other keys declare.
  rights: { http: NO_RIGHTS },
  loadRunner: async (context) => new (await import('./http-client.js')).HttpClient(context),
};
