import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';

/**
 * With NODE_EXTRA_CA_CERTS set, Node takes three times as long to start, and the tests start it thousands of times.
 * Only downloads need those certificates: npm is given them, and other tests find them in SKILLYARD_TEST_CA_CERTS.
 */
export default function setAsideCertificates() {
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  if (!extra) return undefined;
  const dir = mkdtempSync(join(tmpdir(), 'skillyard-certificates-'));
  const file = join(dir, 'all.pem');
  writeFileSync(file, [...rootCertificates, readFileSync(extra, 'utf8')].join('\n'));
  delete process.env.NODE_EXTRA_CA_CERTS;
  process.env.SKILLYARD_TEST_CA_CERTS = file;
  process.env.npm_config_cafile ??= file;
  return () => rmSync(dir, { recursive: true, force: true });
}
