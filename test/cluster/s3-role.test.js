import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Bucket } from '../../src/extensions/cluster/files/bucket.js';
import { objectStore } from '../../src/extensions/cluster/files/settings.js';
import { startMock } from '../support/mock-server.js';
import { makeProject, ROOT } from '../support/project.js';

const CLOUD = join(ROOT, 'test/optional/cloud');
const HOUR_MS = 3_600_000;

test('one key without the other is refused', () => {
  const { error } = objectStore.safeParse({ bucket: 'b', access_key_id: 'id' });
  expect(error.issues.map(({ path }) => path)).toEqual([['secret_access_key']]);
});

test.skipIf(!existsSync(join(CLOUD, 'node_modules'))).each(['container', 'instance'])(
  'without keys, the role of the %s signs, and is renewed',
  async (kind) => {
    let issued = 0;
    const roles = await startMock(({ url }, response) => {
      if (url.endsWith('/api/token')) return response.end('metadata-token');
      if (url.endsWith('/security-credentials/')) return response.end('role');
      const Expiration = new Date(Date.now() + HOUR_MS).toISOString();
      issued++;
      const keys = { AccessKeyId: `id-${issued}`, SecretAccessKey: 'dummy', Token: `token-${issued}` };
      response.end(JSON.stringify({ Code: 'Success', ...keys, Expiration }));
    });
    const seen = [];
    const s3 = await startMock(({ headers }, response) => {
      seen.push([/Credential=([^/]+)/.exec(headers.authorization)[1], headers['x-amz-security-token']]);
      response.end();
    });
    // Each place where AWS's package looks is now the mock, or nothing.
    for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) vi.stubEnv(name, undefined);
    const absent = join(makeProject(), 'absent');
    vi.stubEnv('AWS_CONFIG_FILE', absent);
    vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', absent);
    vi.stubEnv('AWS_EC2_METADATA_SERVICE_ENDPOINT', roles.url);
    if (kind === 'container') vi.stubEnv('AWS_CONTAINER_CREDENTIALS_FULL_URI', `${roles.url}/task`);
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => vi.useRealTimers().unstubAllEnvs());

    const bucket = new Bucket(objectStore.parse({ bucket: 'b', endpoint: s3.url }), CLOUD);
    for (const laterMs of [0, 1000, 2 * HOUR_MS]) {
      vi.setSystemTime(Date.now() + laterMs);
      await bucket.ask({ method: 'GET', key: 'any' });
    }
    expect(seen).toEqual([1, 1, 2].map((nth) => [`id-${nth}`, `token-${nth}`]));
  },
);
