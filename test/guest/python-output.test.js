import { expect, test } from 'vitest';
import { PYTHON, pythonSkill, scriptedPython } from '../support/python.js';
import { startProject } from '../support/runtime.js';

const CODE = `import collections, dataclasses, enum, pathlib
from datetime import date, timedelta
from decimal import Decimal
from uuid import UUID
Colour = enum.Enum("Colour", {"RED": "red"})
Price = dataclasses.make_dataclass("Price", ["amount"])
${scriptedPython()}`;

test.runIf(PYTHON)("the standard library's values arrive whole, or are refused with their path", async () => {
  const { call } = await startProject(pythonSkill('give', CODE, { circuit_breaker: { min_calls: 100 } }));
  const give = (value) => call('give', { code: `loop = []; loop.append(loop); return ${value}` });
  const id = '00000000-0000-0000-0000-000000000001';
  for (const [value, output] of [
    ['Price(Decimal("0.10000000000000000000010"))', { amount: '0.10000000000000000000010' }],
    ['[UUID(int=1), Colour.RED, date(2024, 2, 29), pathlib.PurePosixPath("a/b")]', [id, 'red', '2024-02-29', 'a/b']],
    ['{UUID(int=1): 1, Colour.RED: 2, date(2024, 2, 29): 3, 4: 4}', { [id]: 1, red: 2, '2024-02-29': 3, 4: 4 }],
    [
      '[{"b", "c", "a"}, frozenset([1, "a"]), {"z": 1, "y": 2}.keys()]',
      [
        ['a', 'b', 'c'],
        ['a', 1],
        ['z', 'y'],
      ],
    ],
    [
      '[timedelta(days=1, microseconds=5), timedelta(seconds=-90), timedelta()]',
      ['PT24H0.000005S', '-PT1M30S', 'PT0S'],
    ],
    ['[2**53 - 1, "a:12345678901234567890", 1e300]', [2 ** 53 - 1, 'a:12345678901234567890', 1e300]],
    ['[name for name in ("numpy", "pandas") if name in sys.modules]', []],
  ])
    expect((await give(value)).output, value).toEqual(output);

  for (const [value, words] of [
    ['{"rows": [1, Price(b"x")]}', 'output.rows[1].amount is a value of type bytes (decode it'],
    ['{"a": [float("inf")]}', 'output.a[0] is the float inf (give None'],
    ['[Decimal("NaN")]', 'output[0] is the Decimal NaN'],
    ['-2**53', 'output is the integer -9007199254740992, which would be rounded'],
    ['[10**5000]', 'output[0] is an integer, which would be rounded'],
    ['{"a": {(1, 2): 3}}', 'output.a has the tuple (1, 2) as a key (make the key a string)'],
    ['{Colour.RED: 1, "red": 2}', 'two keys that both become "red"'],
    ['[{1: "a", "1": "b"}]', 'output[0] has two keys that both become "1"'],
    ['{"a": loop}', 'output.a[0] contains itself'],
    ['map(str, [1])', 'put it in list()'],
  ])
    expect((await give(value)).error, value).toMatchObject({
      code: 'INVALID_OUTPUT',
      message: expect.stringContaining(words),
    });
});
