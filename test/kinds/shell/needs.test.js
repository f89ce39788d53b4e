import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runCli } from '../../support/cli.js';
import { makeProject } from '../../support/project.js';
import { hasPrograms, manualSkill, sharedProject, shellSkill, user } from './fixtures.js';

const REPORT = manualSkill('report', 'Run `python scripts/report.py`.', {
  'scripts/report.py': `"""Usage:\nimport nothing_real\n"""\nimport json, absent_module.part as part\nfrom PIL import Image
import helper\ntry:\n    import optional_module\nexcept ImportError:\n    pass\nsubprocess.run(["absent-converter", "x"])\n`,
  'scripts/helper.py': '',
  'scripts/draw.mjs': "import fs from 'node:fs';\nimport { a } from '@absent/draw/sub';\nimport './own.js';\n",
  'scripts/all.sh': `say() { echo "not a command"; }\r\ncat <<END\r\nnor this\r\nEND\r\nif true; then say | absent-filter; fi\r\n`,
  'examples/sample.py': 'import only_in_a_sample\n',
});

describe.skipIf(!hasPrograms)("what a skill's scripts need", () => {
  const project = sharedProject({
    'skillyard.yaml': 'roles: { reader: { allow: [report] } }',
    ...shellSkill(),
    ...REPORT,
    ...manualSkill('prose', 'Be kind.'),
  });
  const adviceFor = async (caller, skill) => (await project.call(caller, {}, { skill })).output.how_to_run;

  test('its result says how to run them, or that this caller cannot', async () => {
    expect(await adviceFor(user('ann'), 'report')).toContain('call "shell" with {"skill": "report"');
    expect(await adviceFor(user('bob', { roles: ['reader'] }), 'report')).toContain('cannot run');
    expect(await adviceFor(user('ann'), 'prose')).toBeUndefined();
  });

  test('check names what is missing, and nothing else', async () => {
    const { problems } = await project.runtime.skills.check(user('ann'), 'report');
    expect(problems.map(({ message }) => message).filter((message) => message.includes('scripts'))).toEqual([
      'Its scripts use programs that are missing: absent-converter, absent-filter.',
      'Its scripts use Python modules that are missing: PIL (from pillow), absent_module.',
      'Its scripts use npm packages that are missing: @absent/draw.',
    ]);
  });

  test('install and init offer a shell, and never add one unasked', async () => {
    const [source, dir] = [makeProject(REPORT), makeProject()];
    for (const args of [['install', join(source, 'skills/report'), '--yes'], ['init']])
      expect((await runCli(dir, args)).stderr).toContain('skillyard new shell --template shell');
    expect(existsSync(join(dir, 'skills/shell'))).toBe(false);
  });
});
