import { chmodSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'tar';
import { expect, test } from 'vitest';
import { unpackCarried } from '../../../src/build/unpack-carried.js';
import { makeProject } from '../../support/project.js';

test.skipIf(process.platform === 'win32')(
  "a carried package's programs can be run, and are not set-user-id",
  async () => {
    const dir = makeProject({ 'package/tool': '', 'package/text': '' });
    chmodSync(join(dir, 'package/tool'), 0o4755);
    const tarball = await create({ cwd: dir, gzip: true }, ['package']).concat();
    const options = { limits: { dependency_bytes: 1e6 }, signal: new AbortController().signal };
    await unpackCarried([{ path: 'out', file: 'a.tgz', tarball }], dir, options);
    expect(['tool', 'text'].map((name) => statSync(join(dir, 'out', name)).mode & 0o7100)).toEqual([0o100, 0]);
  },
);
