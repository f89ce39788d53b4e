import fc from 'fast-check';

const NAMES = ['dry_run', 'pageSize', 'id', 'kind'];
/** Much of this text looks like something that repair would read. */
const TEXT = fc.oneof(
  fc.constantFrom('8', '1.50', 'true', 'null', '[1]', '{"id":"1"}', 'on', 'MB', ''),
  fc.string({ maxLength: 4 }),
);

const LEAVES = [
  [{ type: 'string' }, TEXT],
  [{ type: 'string', pattern: '^\\d+$' }, fc.nat(99).map(String)],
  [{ type: 'integer' }, fc.integer()],
  [{ type: 'integer', minimum: 0, maximum: 9 }, fc.nat(10)],
  [{ type: 'number' }, fc.integer().map((whole) => whole / 8)],
  [{ type: 'boolean' }, fc.boolean()],
  [{ type: 'null' }, fc.constant(null)],
  [{ type: ['integer', 'string'] }, fc.oneof(fc.nat(9), TEXT)],
  [{ type: ['boolean', 'null'] }, fc.option(fc.boolean())],
  [{ enum: ['On', 'Off', 1, true] }, fc.constantFrom('On', 'Off', 1, true)],
  [{ enum: ['mb', 'MB'] }, fc.constantFrom('mb', 'MB')],
  [{ const: 'Fixed' }, fc.constant('Fixed')],
  [{ not: { type: 'string' } }, fc.nat(9)],
  [{}, fc.oneof(TEXT, fc.nat(9))],
].map(([schema, values]) => ({ schema, values }));

/** A root schema, and values made to fit it. Most do: `oneOf`, `allOf` and `if` rule some out. */
export function schemaSamples({ defaults }) {
  const leaf = fc.constantFrom(...LEAVES);
  const { sample } = fc.letrec((tie) => {
    const two = fc.tuple(tie('sample'), tie('sample'));
    const field = defaults ? fc.oneof(tie('sample'), tie('sample').chain(withDefault)) : tie('sample');
    const object = fc
      .tuple(fc.shuffledSubarray(NAMES, { minLength: 2, maxLength: 2 }), field, field, fc.nat(2), fc.boolean())
      .map(objectOf);
    return {
      sample: fc.oneof(
        { maxDepth: 3, depthSize: 'medium' },
        { arbitrary: leaf, weight: 5 },
        { arbitrary: object, weight: 3 },
        tie('sample').map(({ schema, values }) => ({
          schema: { type: 'array', items: schema },
          values: fc.array(values, { maxLength: 3 }),
        })),
        two.map(([a, b]) => ({
          schema: { type: 'array', prefixItems: [a.schema, b.schema] },
          values: fc.tuple(a.values, b.values),
        })),
        tie('sample').map(({ schema, values }) => ({
          schema: { type: 'object', additionalProperties: schema },
          values: fc.record({ other: values }),
        })),
        fc
          .tuple(fc.constantFrom('anyOf', 'oneOf'), fc.oneof(two, fc.tuple(object, object)))
          .map(([keyword, [a, b]]) => ({
            schema: { [keyword]: [a.schema, b.schema] },
            values: fc.oneof(a.values, b.values),
          })),
        fc.tuple(object, object).map(([a, b]) => ({ schema: { allOf: [a.schema, b.schema] }, values: merged(a, b) })),
        fc.tuple(object, object, object).map(([a, b, c]) => ({
          // oxlint-disable-next-line unicorn/no-thenable -- a keyword of JSON Schema
          schema: { if: a.schema, then: b.schema, else: c.schema },
          values: fc.oneof(merged(a, b), c.values),
        })),
      ),
    };
  });
  return fc.tuple(sample, sample).map(([a, b]) => ({
    schema: {
      type: 'object',
      properties: { first: a.schema, second: { $ref: '#/$defs/second' } },
      $defs: { second: b.schema },
    },
    values: fc.record({ first: a.values, second: b.values }, { requiredKeys: [] }),
  }));
}

/** The value as a model might send it. Each roll of `dice` chooses one slip, or none. */
export function garbled(value, dice) {
  let rolled = 0;
  const roll = () => dice[rolled++ % dice.length];
  const respell = (key) => [key.toUpperCase(), key.replace('_', '-')][roll()] ?? key;
  const inside = (item) => {
    if (item === null || typeof item !== 'object') return item;
    if (Array.isArray(item)) return item.map(slip);
    return Object.fromEntries(Object.entries(item).map(([key, field]) => [respell(key), slip(field)]));
  };
  const slip = (item) => {
    const die = roll();
    if (die === 0) return null;
    if (die > 3) return inside(item);
    return typeof item === 'string' ? item.toLowerCase() : JSON.stringify(inside(item));
  };
  return inside(value);
}

function objectOf([[x, y], a, b, requiredCount, closed]) {
  const required = [x, y].slice(0, requiredCount);
  return {
    schema: {
      type: 'object',
      properties: { [x]: a.schema, [y]: b.schema },
      required,
      ...(closed && { additionalProperties: false }),
    },
    values: fc.record({ [x]: a.values, [y]: b.values }, { requiredKeys: required }),
  };
}

function withDefault({ schema, values }) {
  return values.map((value) => ({ schema: { ...schema, default: JSON.parse(JSON.stringify(value)) }, values }));
}

function merged(a, b) {
  return fc.tuple(a.values, b.values).map(([x, y]) => ({ ...x, ...y }));
}
