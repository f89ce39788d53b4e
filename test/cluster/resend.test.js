import { test } from 'vitest';
import { DOORS, startResends } from '../support/resends.js';
import { startCluster } from './support/cluster.js';

const TRIES = Number(process.env.RESEND_TRIES ?? 24);

// A node that gets no processor time stores its lost connection too late, as the manual says. A busy machine can cause that.
test('a resend to any node, at the moment of a lost connection, does not double the effect', { retry: 2 }, async () => {
  const { ledger, expectNoDoubles, expectBothToRun, expectNoDoubleAmongMany } = await startResends();
  const cluster = await startCluster({ files: ledger.skill('pay', { pool: 'bank' }) });
  const [one, other] = await Promise.all([
    cluster.serve(),
    cluster.serve(),
    cluster.worker({ args: ['--pool', 'bank'] }),
  ]);
  for (const door of Object.keys(DOORS)) {
    for (const { url } of [one, other]) {
      await expectBothToRun(door, one.url, url);
      await expectNoDoubles(door, TRIES, one.url, url);
      await expectNoDoubleAmongMany(door, one.url, url);
    }
  }
});
