import { test } from 'vitest';
import { startServer } from '../support/cli.js';
import { makeProject } from '../support/project.js';
import { DOORS, startResends } from '../support/resends.js';

const TRIES = Number(process.env.RESEND_TRIES ?? 60);

test.for(Object.keys(DOORS))(
  '%s: a resend at the moment of a lost connection never doubles the effect',
  async (door) => {
    const { ledger, expectNoDoubles, expectBothToRun, expectNoDoubleAmongMany } = await startResends();
    const { url } = await startServer(makeProject(ledger.skill('pay')));
    await expectBothToRun(door, url);
    await expectNoDoubles(door, TRIES, url);
    await expectNoDoubleAmongMany(door, url);
  },
);
