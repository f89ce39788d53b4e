import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isFile } from './node-interpreter.js';

const VARIABLES = ['SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS'];
const CERTIFICATE = /-----BEGIN (TRUSTED |X509 )?CERTIFICATE-----[^-]+-----END \1CERTIFICATE-----/g;

/**
 * Guests can read the files that these variables name, and such a file may hold a private key beside its certificates.
 * Gives new values for the variables of those files: copies of the certificates alone.
 */
export function keylessBundles(env: NodeJS.ProcessEnv, createFolder: () => string): Record<string, string> {
  const copies: Record<string, string> = {};
  for (const name of VARIABLES) {
    const path = env[name];
    const text = path && isFile(path) ? readable(path) : '';
    if (!text.includes('PRIVATE KEY-----')) continue;
    const copy = join(createFolder(), 'authorities.pem');
    writeFileSync(copy, `${(text.match(CERTIFICATE) ?? []).join('\n')}\n`);
    copies[name] = copy;
  }
  return copies;
}

/** What the host may not read, its guests may not either. */
function readable(path: string): string {
  try {
    return readFileSync(path, 'latin1');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EACCES') return '';
    throw error;
  }
}
