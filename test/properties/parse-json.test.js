import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson } from '../../src/schema/parse-json.js';
import { runs } from './runs.js';

const PADDING = ' '.repeat(2 ** 20);
/** Text that would mislead a count of brackets, were it not seen as text. */
const texts = fc
  .array(fc.constantFrom('\\', '"', '['.repeat(1200), '}'.repeat(1200), 'a'), { maxLength: 5 })
  .map((parts) => parts.join(''));

function depthOf(value) {
  let depth = 0;
  for (let inner = value; typeof inner === 'object'; inner = inner.k ?? inner[0]) depth++;
  return depth;
}

test('a long text loses only what lies deeper than any limit', () => {
  const levels = fc.oneof(fc.integer({ min: 1, max: 540 }), fc.integer({ min: 560, max: 5000 }));
  fc.assert(
    fc.property(texts, texts, levels, (before, after, pairs) => {
      const deep = `${'[{"k":'.repeat(pairs)}1${'}]'.repeat(pairs)}`;
      const value = parseJson(`[${JSON.stringify(before)},${deep},${JSON.stringify(after)}]${PADDING}`);
      expect([value[0], depthOf(value[1]), value[2]]).toEqual([before, Math.min(2 * pairs, 1099), after]);
    }),
    runs(20),
  );
});

test('one that is cut off is still no JSON', () => {
  for (const start of ['['.repeat(5000), '["a']) expect(() => parseJson(start + PADDING)).toThrow(SyntaxError);
});
