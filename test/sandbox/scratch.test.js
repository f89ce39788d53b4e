import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FOREVER, SCRIPTED } from '../kinds/harness.js';
import { skill } from '../support/project.js';
import { startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const SCRATCH = { filesystem: { scratch: true } };
const START = "const fs = require('fs'); const dir = require('os').tmpdir();";

test.each(['kernel', 'weak'])(
  'under the %s sandbox, a scratch folder is private, bounded and passing',
  async (mode) => {
    const { call } = await startProject(
      { 'skillyard.yaml': `sandbox: ${mode}\nfiles: { scratch_bytes: 1000000 }` },
      skill('first', SCRIPTED, SCRATCH),
      skill('second', SCRIPTED, SCRATCH),
      skill('plain', SCRIPTED),
    );
    const run = (id, code) => call(id, { code: START + code });
    const { output, error } = await run(
      'first',
      `const work = await fs.promises.mkdtemp(dir + '/work-');
    await fs.promises.writeFile(work + '/a', 'one two', { flush: ${mode === 'kernel'} });
    fs.truncateSync(work + '/a', 3);
    fs.copyFileSync(work + '/a', work + '/b');
    fs.renameSync(work + '/b', dir + '/kept');
    fs.rmSync(work, { recursive: true });
    return { dir, names: fs.readdirSync(dir), text: fs.readFileSync(dir + '/kept', 'utf8') }`,
    );
    expect(error).toBeUndefined();
    expect(output).toMatchObject({ names: ['kept'], text: 'one' });
    for (const id of ['second', 'plain']) {
      for (const act of ["readFileSync(kept, 'utf8')", "writeFileSync(kept, 'x')"]) {
        const { error } = await run(id, `const kept = ${JSON.stringify(`${output.dir}/kept`)}; fs.${act}`);
        expect(error.message).toContain('The sandbox lets');
      }
    }

    const named = "for (const name of 'abc') fs.writeFileSync(dir + '/' + name, Buffer.alloc(6e5));";
    const deleted = `${named} for (const name of 'abc') { fs.openSync(dir + '/' + name); fs.unlinkSync(dir + '/' + name); }`;
    for (const fill of process.platform === 'linux' ? [named, deleted] : [named]) {
      const { error } = await run('first', fill + FOREVER);
      expect(error).toMatchObject({ code: 'TOO_LARGE', message: expect.stringContaining('files.scratch_bytes') });
    }
    await until(() => !existsSync(output.dir));
    if (mode === 'kernel') {
      expect((await run('first', "fs.writeFileSync(dir + '/big', Buffer.alloc(2e6))")).error.message).toContain(
        'EFBIG',
      );
    }
  },
);
