import { expect, test } from 'vitest';
import { writeFiles } from '../support/project.js';
import { OPERATOR, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { teller, told } from './support.js';

test("a version gets no traffic until it is granted the current version's secrets", async () => {
  const { runtime, call, dir } = await startProject(teller('tell', ['KEY'], { version: '1.0.0' }));
  const admin = await runtime.secrets.ofProject();
  await admin.set(OPERATOR, 'KEY', 'skill-value', 'tell');
  writeFiles(dir, teller('tell', ['KEY'], { version: '1.1.0' }, 'next'));
  await until(() => runtime.skills.find(OPERATOR, 'tell@1.1.0'));

  const advice = 'skillyard secret grant KEY --skill tell@1.1.0';
  await expect(runtime.releases.rollout(OPERATOR, 'tell@1.1.0', { percent: 100 })).rejects.toThrow(advice);
  await expect(runtime.releases.promote(OPERATOR, 'tell@1.1.0')).rejects.toThrow(advice);
  expect(await call('tell')).toMatchObject({ ok: true, version: '1.0.0' });

  await admin.grant(OPERATOR, 'KEY', 'tell@1.1.0');
  await runtime.releases.promote(OPERATOR, 'tell@1.1.0');
  const result = await call('tell');
  expect([result.version, told(result)]).toEqual(['1.1.0', { KEY: 'skill-value' }]);
});
