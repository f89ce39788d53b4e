import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openSandbox } from '../../src/sandbox/confine/open-sandbox.js';

/** Probes the sandbox once for a whole run. Each project would otherwise spend most of its test's time on that. */
export default async function proveSandbox() {
  const stateDir = mkdtempSync(join(tmpdir(), 'skillyard-proof-'));
  // Where the sandbox does not hold, the tests that need it say so.
  const sandbox = await openSandbox({ stateDir, mode: 'kernel', log: () => {} }).catch(() => undefined);
  await sandbox?.close();
  if (sandbox) process.env.SKILLYARD_TEST_PROOFS = join(stateDir, 'probes');
  return () => rmSync(stateDir, { recursive: true, force: true });
}
