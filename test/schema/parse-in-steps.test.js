import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { stringifyInSlices } from '../../src/core/large-values/slices.js';
import { atOnce } from '../../src/core/large-values/steps.js';
import { DEFAULT_VALUE_LIMITS } from '../../src/schema/limits.js';
import { parseInSteps } from '../../src/schema/parse-in-steps.js';
import { PlainCopy } from '../../src/schema/plain-json.js';

const SEEDED = { seed: 20270102, numRuns: 3000 };
const space = fc.constantFrom('', '', ' ', '\n\t ');
const key = fc.constantFrom('"a"', '"b"', '"7"', '"1"', '"__proto__"', '"],\\"{"', '""');
const { text: texts } = fc.letrec((tie) => ({
  text: fc.tuple(space, fc.oneof(tie('leaf'), tie('list'), tie('object')), space).map((parts) => parts.join('')),
  leaf: fc.oneof(key, fc.constantFrom('-0', '1e999', '12.5', 'null', 'true', '"é\\\\"', '[    ]', '{    }')),
  list: fc.array(tie('text'), { maxLength: 4 }).map((items) => `[${items.join()}]`),
  object: fc
    .array(fc.tuple(key, tie('text')), { maxLength: 4 })
    .map((all) => `{${all.map((one) => one.join(':')).join()}}`),
}));
const sliceLengths = fc.integer({ min: 1, max: 30 });
const rows = Array.from({ length: 20_000 }, (_, id) => ({ id, tags: ['a', -0], gone: undefined }));

function outcomeOf(work) {
  try {
    const value = work();
    // The text shows the order of keys.
    return { value, text: JSON.stringify(value) };
  } catch (error) {
    return { error: error.message };
  }
}

test('parsing in steps gives the value or the error of JSON.parse', () => {
  const damage = fc.option(fc.tuple(fc.nat(), fc.nat(1), fc.constantFrom('', ...',[]{}":1\u00a0'.split(''), '[1,2]')), {
    freq: 3,
  });
  fc.assert(
    fc.property(texts, damage, sliceLengths, (sound, edit, sliceLength) => {
      const at = edit ? edit[0] % (sound.length + 1) : 0;
      const text = edit ? sound.slice(0, at) + edit[2] + sound.slice(at + edit[1]) : sound;
      expect(outcomeOf(() => atOnce(parseInSteps(text, sliceLength)))).toEqual(outcomeOf(() => JSON.parse(text)));
    }),
    SEEDED,
  );
});

test('no step parses more than a few slices, wherever the rows lie', () => {
  const text = JSON.stringify(
    { before: 1, input: { lists: [[], rows], wide: Object.fromEntries(rows.entries()), after: 2 } },
    null,
    1,
  );
  const parse = vi.spyOn(JSON, 'parse');
  const value = atOnce(parseInSteps(text, 1000));
  const longest = Math.max(...parse.mock.calls.map(([slice]) => slice.length));
  parse.mockRestore();
  expect(longest).toBeLessThan(2100);
  expect(JSON.stringify(value, null, 1)).toBe(text);
});

test('a large value is copied, refused and written in steps as it is at once', async () => {
  const sound = { ...JSON.parse('{"__proto__":[1]}'), 3: [rows, undefined, 2 ** 60], gone: undefined, at: new Date(0) };
  const faulty = { lists: [0, [...rows, { bad: Infinity }]], map: new Map() };
  for (const value of [sound, faulty]) {
    for (const limit of [{}, { depth: 2 }, { depth: 4 }, { input_bytes: 100_000 }]) {
      const copyBy = (make) => {
        const copy = new PlainCopy({ ...DEFAULT_VALUE_LIMITS, ...limit });
        return outcomeOf(() => [make(copy), copy.faults, copy.bytes, copy.hasHugeNumber]);
      };
      const [stepped, whole] = [copyBy((copy) => atOnce(copy.inSteps(value))), copyBy((copy) => copy.of(value))];
      expect(stepped.text ?? stepped.error).toBe(whole.text ?? whole.error);
    }
    expect((await stringifyInSlices(value)).join('')).toBe(JSON.stringify(value));
  }
  expect([...new PlainCopy(DEFAULT_VALUE_LIMITS).inSteps(sound)].length).toBeGreaterThan(100);
});
