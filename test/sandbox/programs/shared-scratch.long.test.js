import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { makeProject, skill } from '../../support/project.js';
import { OPERATOR, startProject } from '../../support/runtime.js';

const code = (start) => `const { execSync } = require('child_process');
const run = (script) => execSync(script, { cwd: require('os').tmpdir(), encoding: 'utf8' }).trim();
exports.onInit = () => run(${JSON.stringify(start)});
exports.execute = ({ script }) => ({ text: run(script), pid: process.pid });`;
const DAEMON = 'sleep 100 >/dev/null 2>&1 &';

async function open(start) {
  const { call } = await startProject(
    skill('tool', code(start), { programs: ['sh'], isolation: 'shared', side_effect: false }),
  );
  return async (id, script) => {
    const { output, error } = await call('tool', { script }, { caller: { ...OPERATOR, id } });
    expect(error).toBeUndefined();
    return output;
  };
}

describe.skipIf(process.platform !== 'linux')('the scratch folder of a shared skill with programs', () => {
  test("holds nothing of one caller's for the next", async () => {
    const outside = makeProject({ kept: '' });
    const run = await open('mkdir work');
    const { pid } = await run('a', `mkdir d; touch f d/f; ln -s ${outside} link; ln -s ${outside} d/link`);
    expect(await run('a', 'ls f')).toEqual({ text: 'f', pid });
    expect(await run('b', 'find . -mindepth 1')).toEqual({ text: './work', pid });
    expect(existsSync(`${outside}/kept`)).toBe(true);

    await run('b', 'touch work/f');
    expect((await run('a', 'find . -mindepth 1')).text).toBe('./work');
    const withDaemon = await run('a', DAEMON);
    expect((await run('b', 'true')).pid).not.toBe(withDaemon.pid);
  });

  test('keeps the folders of a program that loading started', async () => {
    const run = await open(`mkdir profile; ${DAEMON}`);
    const { pid } = await run('a', 'touch f profile/state');
    expect(await run('b', 'find . -type f')).toEqual({ text: './profile/state', pid });
  });
});
