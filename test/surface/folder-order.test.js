import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { ORDER } from '../../scripts/folder-order.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const REFUSED = {
  'store/value.ts': "export { a } from '../pipeline/a.js';",
  'store/type.ts': "import type { A } from '../pipeline/a.js';\nexport type B = A;",
  'store/inline-type.ts': "export type B = import('../pipeline/a.js').A;",
  'store/lazy.ts': "export const a = import('../pipeline/a.js');",
  'store/all.ts': "export * from '../index.js';",
  'store/guest.ts': "export * from '../guest/a.js';",
  'guest/value.ts': "export { a } from '../core/a.js';",
  'extensions/market/sideways.ts': "export * from '../chat/a.js';",
  'unlisted/a.ts': "export * from '../core/a.js';",
};
const ALLOWED = {
  'index.ts': "export * from './transports/a.js';",
  'pipeline/down.ts': "export * from '../store/a.js';",
  'guest/type.ts': "export type { A } from '../core/a.js';",
  'extensions/chat/uses.ts': "export * from '../agent/a.js';\nexport * from '../extension.js';",
};

test('the linter refuses each import that points up the order of folders, and no other', () => {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'folder-order-')));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const file of ['package.json', '.oxlintrc.json', 'scripts/folder-order.js'])
    cpSync(join(ROOT, file), join(dir, file));
  for (const [file, text] of Object.entries({ ...REFUSED, ...ALLOWED })) {
    mkdirSync(dirname(join(dir, 'src', file)), { recursive: true });
    writeFileSync(join(dir, 'src', file), text);
  }
  const oxlint = join(ROOT, 'node_modules/oxlint/bin/oxlint');
  const { status, stdout } = spawnSync(process.execPath, [oxlint, '--format=json', 'src'], {
    cwd: dir,
    encoding: 'utf8',
  });
  const refused = JSON.parse(stdout).diagnostics.filter(({ code }) => code.includes('folder-order'));
  expect(refused.map(({ filename }) => filename.slice('src/'.length)).sort()).toEqual(Object.keys(REFUSED).sort());
  expect(status).toBe(1);
});

test('the architecture page lists the folders in the order that the linter holds', () => {
  const page = readFileSync(join(ROOT, 'docs/architecture.md'), 'utf8');
  expect([...page.matchAll(/^\| `(\w+)\/` \|/gm)].map(([, folder]) => folder)).toEqual([...ORDER, 'guest']);
});
