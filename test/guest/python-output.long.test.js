import { expect, test } from 'vitest';
import { hasPip, pythonSkill, scriptedPython } from '../support/python.js';
import { startProject } from '../support/runtime.js';

const NANO = '2024-01-02T03:04:05.123456789';
const CODE = `import numpy as np, pandas as pd
frame = pd.DataFrame({"city": ["a", "b", None], "n": [1, 2, 3], "x": [0.5, None, 2]})
${scriptedPython()}`;

const GIVEN = [
  ['[np.int64(1), np.uint8(2), np.bool_(True), np.float16(0.5), np.str_("a")]', [1, 2, true, 0.5, 'a']],
  ['np.float32(0.1)', Math.fround(0.1)],
  ['[np.nan, np.float64("nan"), np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s")]', Array(6).fill(null)],
  [`[pd.Timestamp("${NANO}Z"), np.datetime64("${NANO}"), pd.Period("2024-01")]`, [`${NANO}+00:00`, NANO, '2024-01']],
  ['[pd.Timedelta(1), np.timedelta64(2, "D")]', ['PT0.000000001S', 'PT48H']],
  ['{np.int64(1): 1, np.bool_(False): 2, np.datetime64("2024-01-02"): 3}', { 1: 1, false: 2, '2024-01-02': 3 }],
  ['[np.array([[1, np.nan]]), np.array(3), np.matrix([[np.nan]])]', [[[1, null]], 3, [[null]]]],
  [`np.array(["${NANO}", "NaT"], dtype="datetime64[ns]")`, [NANO, null]],
  ['np.ma.array([1, 2, np.nan], mask=[0, 1, 0])', [1, null, null]],
  ['np.array([(1, "a")], dtype=[("n", "i4"), ("s", "U1")])', [{ n: 1, s: 'a' }]],
  [
    '[frame.x, frame.city.unique(), frame.columns]',
    [
      [0.5, null, 2],
      ['a', 'b', null],
      ['city', 'n', 'x'],
    ],
  ],
  [
    '[pd.Series([1, None], dtype="Int64"), pd.Series(["a", None], dtype="category")]',
    [
      [1, null],
      ['a', null],
    ],
  ],
  [
    '[frame.groupby("city").n.sum(), pd.Series([0, 0, 1]).value_counts()]',
    [
      { a: 1, b: 2 },
      { 0: 2, 1: 1 },
    ],
  ],
  [
    'frame.head(2)',
    [
      { city: 'a', n: 1, x: 0.5 },
      { city: 'b', n: 2, x: null },
    ],
  ],
  [
    'frame.groupby("city")[["n"]].sum()',
    [
      { city: 'a', n: 1 },
      { city: 'b', n: 2 },
    ],
  ],
];
const REFUSED = [
  ['{"ids": np.array([1, 2**60])}', 'output.ids[1] is the integer 1152921504606846976'],
  ['pd.DataFrame({"x": [np.inf]})', 'output[0].x is the float inf'],
  ['[np.complex64(1)]', 'output[0] is a value of type complex64'],
  ['np.timedelta64(1, "M")', 'in the unit M'],
  ['pd.Series([1, 2], index=["a", "a"])', 'labels repeat'],
  ['frame[["n", "n"]]', 'labels repeat'],
  ['frame.to_dict("list")', 'the DataFrame or Series that it came from'],
];

test.runIf(process.env.SKILLYARD_TEST_REGISTRIES && hasPip())(
  'the values of NumPy and pandas arrive whole, or are refused with their path',
  async () => {
    const manifest = { timeout_ms: 120_000, limits: { memory_mb: 512 }, circuit_breaker: { min_calls: 100 } };
    const { call } = await startProject(pythonSkill('give', CODE, manifest, 'numpy\npandas'));
    const give = (value) => call('give', { code: `return ${value}` });
    for (const [value, output] of GIVEN) expect.soft(await give(value), value).toMatchObject({ ok: true, output });
    for (const [value, words] of REFUSED)
      expect.soft((await give(value)).error, value).toMatchObject({
        code: 'INVALID_OUTPUT',
        message: expect.stringContaining(words),
      });
  },
  300_000,
);
