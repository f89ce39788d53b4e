import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

/** What makes a guest trust the certificate authorities that its host trusts. */
export interface Trust {
  files: string[];
  env: Record<string, string>;
  flags: string[];
}

const STORE_FLAG = /^--use-(openssl|system|bundled)-ca$/;

/** How OpenSSL names the certificates in a folder. Such folders often hold private keys too, so none is opened whole. */
const HASHED_NAME = /^[0-9a-f]{8}\.\d+$/;

export function hostTrust(hostEnv: NodeJS.ProcessEnv, execArgv: string[]): Trust {
  const flags = [...(hostEnv.NODE_OPTIONS?.split(/\s+/) ?? []), ...execArgv].filter((flag) => STORE_FLAG.test(flag));
  if (hostEnv.NODE_USE_SYSTEM_CA === '1' && process.allowedNodeEnvironmentFlags.has('--use-system-ca')) {
    flags.push('--use-system-ca');
  }
  const trust: Trust = { files: [], env: {}, flags };

  // A build of Node may use OpenSSL's store with no flag, so the bundle is always on offer.
  const bundles = {
    SSL_CERT_FILE: hostEnv.SSL_CERT_FILE || systemBundle(),
    NODE_EXTRA_CA_CERTS: hostEnv.NODE_EXTRA_CA_CERTS,
  };
  for (const [name, path] of Object.entries(bundles)) {
    if (!path) continue;
    trust.env[name] = resolve(path);
    trust.files.push(resolve(path));
  }

  if (hostEnv.SSL_CERT_DIR && flags.some((flag) => flag !== '--use-bundled-ca')) {
    const folders = hostEnv.SSL_CERT_DIR.split(delimiter).filter((folder) => existsSync(folder));
    trust.env.SSL_CERT_DIR = folders.map((folder) => resolve(folder)).join(delimiter);
    trust.files.push(...folders.flatMap(certificatesIn));
  }
  return trust;
}

/** Node 20 parses extra certificates as it starts, which a process that makes no connection can do without. */
export function withoutExtraCertificates(env: Trust['env']): Trust['env'] {
  const { NODE_EXTRA_CA_CERTS: _, ...rest } = env;
  return rest;
}

export function systemBundle(): string | undefined {
  return [
    join(process.execPath, '../../ssl/cert.pem'),
    '/etc/ssl/certs/ca-certificates.crt',
    '/etc/pki/tls/certs/ca-bundle.crt',
    '/etc/ssl/ca-bundle.pem',
    '/etc/ssl/cert.pem',
  ].find((path) => existsSync(path));
}

function certificatesIn(folder: string): string[] {
  return readdirSync(folder)
    .filter((name) => HASHED_NAME.test(name))
    .map((name) => resolve(folder, name));
}
