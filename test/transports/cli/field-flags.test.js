import { expect, test } from 'vitest';
import { fieldsOf } from '../../../src/extensions/chat/commands/fields.js';
import { readFieldFlags } from '../../../src/transports/cli/field-flags.js';

const FIELDS = fieldsOf({
  type: 'object',
  properties: {
    text: { type: 'string' },
    count: { type: 'integer' },
    dry_run: { type: 'boolean' },
    no_reply: { type: 'boolean' },
    tags: { type: 'array', items: { type: 'string' } },
    ids: { anyOf: [{ $ref: '#/$defs/ids' }, { type: 'null' }] },
    either: { type: ['string', 'array'] },
    loop: { $ref: '#/properties/loop' },
  },
  allOf: [{ properties: { more: { type: 'array' } } }],
  $defs: { ids: { type: 'array' } },
});

test.each([
  [['--text', 'a b', '--count=3'], { text: 'a b', count: '3' }],
  [['--count', '-5', '--text', '-x'], { count: '-5', text: '-x' }],
  [['--text=--a=b\nc'], { text: '--a=b\nc' }],
  [['--text', ''], { text: '' }],
  [['--text='], { text: '' }],
  [['--text', '@notes.txt'], { text: '@notes.txt' }],
  [['--dry-run', '--text', 'a'], { dry_run: true, text: 'a' }],
  [['--dryRun', 'false'], { dry_run: 'false' }],
  [['--no-dry-run'], { dry_run: false }],
  [['--no-reply'], { no_reply: true }],
  [['--tags', 'a,b'], { tags: ['a,b'] }],
  [['--tags', 'a', '--TAGS=b'], { tags: ['a', 'b'] }],
  [['--tags', '["a","b"]'], { tags: '["a","b"]' }],
  [['--tags', '[draft]'], { tags: ['[draft]'] }],
  [['--ids', '1', '--more', '2'], { ids: ['1'], more: ['2'] }],
  [['--either', 'a', '--loop', 'b'], { either: 'a', loop: 'b' }],
  [['--other', 'a', '--other', 'b', '--flag'], { other: ['a', 'b'], flag: true }],
])('%j', (words, input) => {
  expect(readFieldFlags(words, FIELDS)).toEqual(input);
});

test.each([
  [['--text'], '--text needs a value'],
  [['--text', '--count', '1'], '--text needs a value'],
  [['--text', 'a', '--text', 'b'], '--text takes one value'],
  [['--dry-run', '--no-dry-run'], '--dry_run takes one value'],
  [['--text', 'two', 'words'], '"words" belongs to no flag'],
  [['hello'], '"hello" belongs to no flag'],
])('%j is refused', (words, message) => {
  expect(() => readFieldFlags(words, FIELDS)).toThrow(message);
});

test('a flag named __proto__ is a key like any other', () => {
  expect(JSON.stringify(readFieldFlags(['--__proto__', 'a'], []))).toBe('{"__proto__":"a"}');
});
