import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { SkillError } from '../../../core/errors.js';
import type { Visit } from '../route.js';

const FOLDER = new URL('../../../console/', import.meta.url);

/** A name from a request is only ever looked up here. */
const TYPES = new Map([
  ['index.html', 'text/html; charset=utf-8'],
  ['app.js', 'text/javascript; charset=utf-8'],
  ['app.css', 'text/css; charset=utf-8'],
  ['icon.svg', 'image/svg+xml'],
]);

/** With Trusted Types required and no policy allowed, the browser refuses to parse any string as markup. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

export async function sendBuiltFile({ request, response }: Visit, name: string): Promise<void> {
  const type = TYPES.get(name);
  if (!type) throw new SkillError('NOT_FOUND', 'The console has no such file.');
  const bytes = await readFile(new URL(name, FOLDER)).catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== 'ENOENT') throw cause;
    throw new SkillError('NOT_FOUND', 'The console is not built. Run "npm run build".', { cause });
  });
  const etag = `"${hash('sha256', bytes, 'base64url')}"`;
  const headers = {
    etag,
    'cache-control': 'no-cache',
    'content-security-policy': POLICY,
    'referrer-policy': 'no-referrer',
    'x-content-type-options': 'nosniff',
    'x-frame-options': 'DENY',
  };
  // A proxy that compresses marks the tag as weak.
  if (request.headers['if-none-match']?.includes(etag)) response.writeHead(304, headers).end();
  else response.writeHead(200, { ...headers, 'content-type': type, 'content-length': bytes.length }).end(bytes);
}
