import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Session } from '../../src/store/postgres/session.js';
import { makeCertificate } from '../egress/servers.js';
import { freshDatabase, startPostgres } from './support/postgres.js';

/** Whether the connection is encrypted, or why there is none. */
async function usesTls(url) {
  try {
    const session = await Session.open(url, { makeTables: false });
    const [[{ ssl }]] = await session.run([{ sql: 'SELECT ssl::text FROM pg_stat_ssl WHERE pid = pg_backend_pid()' }]);
    session.end();
    return ssl === 'true';
  } catch (error) {
    return error.message;
  }
}

test('sslmode means what it does to psql, on a server with a private certificate', async () => {
  const [own, other] = [makeCertificate('db.example.com'), makeCertificate()];
  const key = join(dirname(own.file), 'key.pem');
  // Postgres may run as another user, and wants a key that is private to it.
  chmodSync(dirname(own.file), 0o755);
  if (process.getuid() === 0) {
    chownSync(key, Number(execFileSync('id', ['-u', 'nobody'])), 0);
  }
  const { url } = await startPostgres({ ssl: 'on', ssl_cert_file: own.file, ssl_key_file: key });
  const untrusted = expect.stringMatching(/self.signed/);
  for (const [query, outcome] of [
    ['sslmode=require', true],
    ['sslmode=prefer', true],
    ['sslmode=no-verify', true],
    ['sslmode=disable', false],
    [`sslmode=require&sslrootcert=${own.file}`, true],
    [`sslmode=require&sslrootcert=${other.file}`, untrusted],
    [`sslmode=verify-ca&sslrootcert=${own.file}`, true],
    ['sslmode=verify-ca', untrusted],
    ['sslmode=verify-full', untrusted],
    ['sslmode=require&sslrootcert=system', untrusted],
    [`sslmode=verify-full&sslrootcert=${own.file}`, expect.stringMatching(/does not match/)],
  ]) {
    expect([query, await usesTls(`${url}?${query}`)]).toEqual([query, outcome]);
  }
  vi.stubEnv('PGSSLMODE', 'require');
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await usesTls(url)).toBe(true);
});

test('without TLS on the server, prefer goes on and require does not', async () => {
  const url = await freshDatabase();
  expect(await usesTls(`${url}?sslmode=prefer`)).toBe(false);
  expect(await usesTls(`${url}?sslmode=require`)).toMatch(/does not support SSL/);
});
