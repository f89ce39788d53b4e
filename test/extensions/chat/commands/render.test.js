import { expect, test } from 'vitest';
import { renderResult } from '../../../../src/extensions/chat/commands/render.js';

const render = (output, template, more) => renderResult({ ok: true, output, call_id: 'c1', ...more }, template);

test('an output reads as an outline', () => {
  const output = {
    open: true,
    owner: null,
    tags: ['a', 'b'],
    places: ['Oslo, Norway', 'Lima'],
    note: 'one\nopen: no',
    items: [{ id: 1, at: { x: 0 } }, { id: 2 }],
  };
  expect(render(output)).toBe(`open: yes
owner: (none)
tags: a, b
places:
  - Oslo, Norway
  - Lima
note:
  one
  open: no
items:
  1. id: 1
     at:
       x: 0
  2. id: 2`);
  expect([null, {}, [], 0, 'a\nb'].map((each) => render(each))).toEqual(['Done.', 'Done.', '(none)', '0', 'a\nb']);
});

test('a template repeats sections, and never reads a value as a template', () => {
  const template = '{{title}}\n{{#rows}}\n- {{n}} {{unit}}\n{{/rows}}\n{{^rows}}\nNo rows.\n{{/rows}}\n';
  expect(render({ title: '{{unit}} $&', unit: 'kg', rows: [{ n: 0 }, { n: 2, unit: 'g' }] }, template)).toBe(
    '{{unit}} $&\n- 0 kg\n- 2 g',
  );
  expect(render({ rows: [] }, template)).toBe('(none)\nNo rows.');
  expect(render(['a', 'b'], '{{length}}: {{#.}}<{{.}}>{{/.}} {{[1]}} {{constructor}}')).toBe('2: <a><b> b (none)');
});

test('what makes a result less than whole comes before it, with a template too', () => {
  const also = { reason: 'partial', steps: [{ step: 'air' }] };
  const degraded = { reason: 'fallback', skill: 'spare', cause: 'TIMEOUT', also };
  expect(render({ n: 1 }, 'n={{n}}', { degraded, repairs: [{ path: 'unit', message: 'renamed' }] })).toBe(
    `The skill failed (TIMEOUT), so its fallback spare answered.
This result is partial. Steps affected: air.
The input was adjusted (unit: renamed).

n=1`,
  );
});

test('a failure gives its message, code and call', () => {
  const failure = { ok: false, call_id: 'c1', error: { code: 'TIMEOUT', message: 'Too slow.' } };
  expect(renderResult(failure, '{{n}}')).toBe('Too slow.\n(TIMEOUT, call c1)');
});

test('a huge result is cut visibly, and never within a character', () => {
  const rows = Array.from({ length: 5000 }, (_, id) => ({ id }));
  const texts = [
    render(`a${'😀'.repeat(100_000)}`),
    render(rows),
    render({ rows }, '{{#rows}}{{#rows}}{{#rows}}{{/rows}}{{/rows}}{{/rows}}'),
  ];
  for (const text of texts) {
    expect(text.length).toBeLessThan(40_100);
    expect(text.isWellFormed()).toBe(true);
    expect(text).toMatch(/The rest is left out\.\)$/);
  }
});
