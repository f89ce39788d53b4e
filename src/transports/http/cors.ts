import type { IncomingMessage, ServerResponse } from 'node:http';

/** Lets pages of an allowed origin read the answer. Returns true when the request was a preflight, now answered. */
export function shareWith(origin: string, request: IncomingMessage, response: ServerResponse): boolean {
  response.setHeader('access-control-allow-origin', origin);
  response.setHeader('access-control-expose-headers', 'location, mcp-session-id, retry-after, www-authenticate');
  response.setHeader('vary', 'origin');
  if (request.method !== 'OPTIONS') return false;
  response.writeHead(204, {
    'access-control-allow-methods': 'GET, POST, DELETE',
    'access-control-allow-headers': request.headers['access-control-request-headers'] ?? '',
    'access-control-max-age': '600',
  });
  response.end();
  return true;
}
