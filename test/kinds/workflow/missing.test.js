import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { ECHO, skill } from '../../support/project.js';
import { startProject } from '../../support/runtime.js';
import { json, startRecorder } from '../http-recorder.js';
import { workflow } from './projects.js';

const PURE = { side_effect: false };

test('a step gets no null for a value that is missing, and each null that was given or written', async () => {
  const missing = {
    path: '${input.absent}',
    text: 'Due ${input.absent}',
    either: '${input.absent || input.other}',
    first: '${not_null(input.absent, input.other)}',
    filtered: '${input.rows[?id == `2`] | [0].due}',
    projected: '${input.absent[*].due}',
    largest: '${max(input.none)}',
    chosen: '${input.rows ? input.absent : `null`}',
  };
  const kept = {
    written: null,
    given: '${input.due}',
    rooted: '${$.input.due}',
    found: '${input.rows[?id == `1`] | [0].due}',
    asked: '${not_null(input.absent, `null`)}',
    otherwise: '${input.absent || `null`}',
  };
  const input = { ...missing, ...kept, inner: { path: missing.path } };
  const { call } = await startProject(
    skill('echo', ECHO, PURE),
    workflow('nested', [{ id: 'a', skill: 'echo' }], { output: '${input}' }),
    ...['echo', 'nested'].map((id) => workflow(`to-${id}`, [{ id: 'a', skill: id, input }], { output: '${steps.a}' })),
  );
  const wanted = { ...Object.fromEntries(Object.keys(kept).map((key) => [key, null])), inner: {} };
  for (const id of ['to-echo', 'to-nested']) {
    const { output, error } = await call(id, { due: null, none: [], rows: [{ id: 1, due: null }] });
    expect(error ?? output).toEqual(wanted);
  }
});

test('an expression fails where it reads into a reply that became a file, and may pass the file on', async () => {
  const { host, url } = await startRecorder((_, response) => json(response, { rows: ['x'.repeat(20_000)] }));
  const manifest = {
    id: 'get',
    description: 'Gets.',
    network_policy: { allowed_hosts: [host] },
    http: { method: 'GET', url },
  };
  const reads = ['a.rows', 'a[0]', 'a[*].id', 'a[?id]', 'a[]', 'a.*', 'a | length(@)', 'a[:2]'].map(
    (path) => `\${steps.${path}}`,
  );
  reads.push('Got ${steps.a}');
  const reading = (id, value, from = 'get') =>
    workflow(
      id,
      [
        { id: 'a', skill: from },
        { id: 'b', skill: 'echo', input: { value } },
      ],
      { output: '${steps.b.value}' },
    );
  const { call } = await startProject(
    { 'skills/get/skill.yaml': stringify(manifest), 'skillyard.yaml': 'limits: { output_bytes: 10000 }' },
    skill('echo', ECHO, PURE),
    ...reads.map((value, at) => reading(`read${at}`, value)),
    reading('whole', '${steps.a}'),
    reading('outer', '${steps.a.rows}', 'whole'),
    reading('ref', '${steps.a.ref || steps.a.rows}'),
    workflow('output', [{ id: 'a', skill: 'get' }], { output: '${steps.a.rows}' }),
  );
  for (const id of [...reads.map((_, at) => `read${at}`), 'outer', 'output'])
    expect((await call(id)).error, id).toMatchObject({
      code: 'TOO_LARGE',
      message: expect.stringContaining('became a file'),
    });
  expect((await call('whole')).output).toMatchObject({ too_large: true, type: 'application/json' });
  expect((await call('ref')).output).toEqual(expect.any(String));
});
