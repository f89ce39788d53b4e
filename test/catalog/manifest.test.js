import { describe, expect, test } from 'vitest';
import { checkManifest } from '../../src/kinds/kinds.js';

const HEAD = 'id: a\ndescription: A.\n';
const check = (text, packageVersion) => checkManifest(Buffer.from(text), packageVersion);

test('fills in every default', async () => {
  expect(await check(`${HEAD}x-team: blue\n`)).toEqual({
    problems: [],
    lines: { id: 1, description: 2 },
    manifest: {
      id: 'a',
      description: 'A.',
      version: '0.0.0',
      tags: [],
      input_schema: expect.objectContaining({ type: 'object' }),
      examples: [],
      timeout_ms: 30_000,
      latency_goal_ms: 10_000,
      side_effect: true,
      retry_policy: { max_attempts: 3, initial_delay_ms: 100, backoff_factor: 2 },
      circuit_breaker: { error_rate: 0.6, window_ms: 10_000, min_calls: 10, open_ms: 30_000 },
      network_policy: { allowed_hosts: [], timeout_ms: 30_000 },
      limits: { memory_mb: 128, queue_timeout_ms: 30_000, calls_per_process: 1 },
      cache: 'caller',
      config_schema: {},
      auth_required: false,
      approval_required: false,
      kind: 'code',
      dependencies: [],
      emits: [],
      triggers: [],
      required_secrets: [],
      filesystem: { scratch: false },
    },
  });
});

describe('reads YAML as people type it', () => {
  test.each([
    ['\uFEFFid: a\r\ndescription: |\r\n  One\r\n  Two\r\n', { description: 'One\nTwo' }],
    [
      'id: a\ndescription: Use when: a refund is due\ntags: [x]',
      { description: 'Use when: a refund is due', tags: ['x'] },
    ],
    ['id: a\ndescription: Use when: a refund\n  is due\n', { description: 'Use when: a refund is due' }],
    ['id: a\ndescription: [from] [to]\n', { description: '[from] [to]' }],
    ['id: a\ndescription: `ls` for buckets\n', { description: '`ls` for buckets' }],
    ['id: a\ndescription: "Fast" search\n', { description: '"Fast" search' }],
    ['id: a\ndescription: 查询天气：城市\n', { description: '查询天气：城市' }],
    [
      `${HEAD}input_schema:\n  type: object\n  properties:\n    q:\n      description: Such as: x\n      type: string\n`,
      { input_schema: { properties: { q: { description: 'Such as: x', type: 'string' } } } },
    ],
    [`${HEAD}limits:\n\u00A0\u00A0memory_mb:\u00A064`, { limits: { memory_mb: 64 } }],
    [`${HEAD}version: 1.0`, { version: '1.0.0' }],
    [`${HEAD}version: 1.10`, { version: '1.10.0' }],
    [`${HEAD}version: v2.1.3`, { version: '2.1.3' }],
    [`${HEAD}metadata: { version: 1.20, category: hr, tags: [x] }`, { version: '1.20.0', group: 'hr', tags: ['x'] }],
    [`${HEAD}limits:\n\tmemory_mb: 64\n`, { limits: { memory_mb: 64 } }],
    [`${HEAD}side_effect: No`, { side_effect: false, limits: { calls_per_process: 64 } }],
    [`${HEAD}timeout_ms: "9000"\ncache: Shared`, { timeout_ms: 9000, latency_goal_ms: 3000, cache: 'shared' }],
    [`${HEAD}tags: a, b\nowner:\nlimits:`, { tags: ['a', 'b'] }],
    [`${HEAD}triggers: a.b, c`, { triggers: [{ event: 'a.b' }, { event: 'c' }] }],
    [
      `${HEAD}triggers:\n  - x\n  - event: y\n  - { cron: '@daily', timezone: Asia/Tokyo, input: { n: 1 } }`,
      { triggers: [{ event: 'x' }, { event: 'y' }, { cron: '@daily', timezone: 'Asia/Tokyo', input: { n: 1 } }] },
    ],
    [`${HEAD}dependencies: [b, b @ ^1, b]`, { dependencies: ['b', 'b@^1'] }],
    [`${HEAD}tags: [007, 1.50]`, { tags: ['007', '1.50'] }],
    [`${HEAD}x-base: &base { memory_mb: 64 }\nlimits: { <<: *base }`, { limits: { memory_mb: 64 } }],
  ])('%j', async (text, expected) => {
    expect(await check(text)).toMatchObject({ problems: [], manifest: expected });
  });
});

describe('names the line, the cause and the fix', () => {
  const laughs = Array.from({ length: 12 }, (_, n) => `x-${n + 1}: &l${n + 1} [${`*l${n},`.repeat(9)}]`).join('\n');
  test.each([
    [`${HEAD}timeout: 5`, 3, /Unknown key "timeout".*"timeout_ms"/],
    [`${HEAD}limits:\n  memory: 5`, 4, /"limits.memory".*"memory_mb"/],
    [`${HEAD}allowed_hosts: [a.example]`, 3, /Indent it under "network_policy"/],
    [`${HEAD}pool: big GPU`, 3, /"pool".*lowercase letters/],
    [`${HEAD}requires_streaming: true`, 3, /format: file.*docs\/topics\/files-and-folders.md/],
    [`${HEAD}dependencies:\n  - b\n  - b@newest`, 5, /not a version or a range/],
    [`${HEAD}dependencies: ['@scope/pkg']`, 3, /package.json/],
    [`${HEAD}emits: [order placed]`, 3, /order.placed/],
    [`${HEAD}required_secrets: [API_KEY=abc]`, 3, /only the name/],
    [`${HEAD}filesystem: { read: [/etc] }`, 3, /Unknown key "filesystem.read"/],
    [`${HEAD}triggers:\n  - 0 9 * * 1`, 4, /- cron:/],
    [`${HEAD}triggers:\n  - cron: 61 9 * * *`, 4, /not a cron schedule.*61/],
    [`${HEAD}triggers:\n  - cron: * * * * *`, 4, /quotes/],
    [`${HEAD}triggers:\n  - cron: 0 9 31 2 *`, 4, /never comes round/],
    [`${HEAD}triggers:\n  - cron: 0 9 * * *\n    timezone: Paris`, 5, /not a time zone/],
    [`${HEAD}triggers:\n  - cron: 0 9 * * *\n    event: x`, 4, /either/],
    [`${HEAD}triggers:\n  - event: x\n    input: { a: 1 }`, 5, /belongs to a schedule/],
    [`${HEAD}input_schema: { required: [city] }\ntriggers:\n  - cron: 0 9 * * *`, 5, /would be refused.*city/],
    [`${HEAD}output: { a: 1 }`, 3, /output_schema/],
    [`${HEAD}rules: [{ output: 1 }]\nentry: a.js`, 4, /not both/],
    ['id: a\n', 1, /"description" is missing/],
    ['description: A.\nid: Get Weather', 2, /lowercase/],
    [`${HEAD}timeout_ms: 5s`, 3, /must be a number, but is "5s".*milliseconds/],
    [`${HEAD}timeout_ms: 99999999999`, 3, /at most/],
    [`${HEAD}auth_required:`, 3, /true or false, but is empty/],
    [`${HEAD}circuit_breaker:\n  error_rate: 60`, 4, /0.6 for 60%/],
    [`${HEAD}version: latest`, 3, /not semver/],
    [`${HEAD}id: b`, 3, /given twice/],
    [`${HEAD}limits:\n  memory_mb: 64\n\tmax_concurrent: 2`, 5, /spaces/],
    [`${HEAD}---\nid: b`, 3, /several documents/],
    ['id: a\ndescription: A.\n  side_effect: false', 2, /indentation/],
    [`${HEAD}network_policy:\n  allowed_hosts:\n    - a.example\n    - "*"`, 6, /\*/],
    [`${HEAD}input_schema:\n  type: object\n  properties:\n    q: { type: strng }`, 6, /strng/],
    [`${HEAD}x-0: &l0 ha\n${laughs}`, 4, /alias/],
    [`${HEAD}metadata: &m { self: *m }`, 3, /nests|alias/],
    [`${HEAD}metadata: ${'['.repeat(20_000)}`, 3, /[Nn]est/],
    [`\`\`\`yaml\n${HEAD}\`\`\``, 1, /Markdown fence/],
    ['id:a\ndescription: A.', 1, /space after the colon/],
    ['id：a\ndescription: A.', 1, /full-width/],
    ['- a\n- b', 1, /map of keys/],
    [Buffer.from(`\uFEFF${HEAD}`, 'utf16le'), 1, /UTF-8/],
  ])('case %#', async (text, line, words) => {
    const { manifest, problems } = await check(text);
    expect(manifest).toBeUndefined();
    expect(problems[0]).toMatchObject({ severity: 'error', line });
    expect(`${problems[0].message} ${problems[0].fix}`).toMatch(words);
  });
});

test("takes package.json's version, and refuses a disagreement", async () => {
  expect((await check(HEAD, '2.0.0')).manifest.version).toBe('2.0.0');
  expect((await check(`${HEAD}version: 1.0.0`, '2.0.0')).problems).toMatchObject([{ severity: 'error', line: 3 }]);
});

test('keeps the id and version of a manifest that does not parse', async () => {
  expect((await check(`${HEAD}version: 1.2.0\ntags: [x`)).remains).toEqual({ id: 'a', version: '1.2.0', events: [] });
});

test.each([
  [`${HEAD}retry_policy: { max_attempts: 5 }`, /hardly ever apply/],
  [`${HEAD}fallback_skill_id: b`, /hardly ever apply/],
  [`${HEAD}side_effect: false\nfallback_skill_id: a`, /itself/],
  ['id: a\ndescription: Posts to #general', /comment/],
  [`${HEAD}side_effect: false\napproval_required: true\nfallback_skill_id: b`, /can never apply/],
  [`${HEAD}rules: [{ output: 1 }]\nrequired_secrets: [KEY]`, /does nothing/],
])('warns of %j', async (text, words) => {
  const { manifest, problems } = await check(text);
  expect(manifest.id).toBe('a');
  expect(problems).toMatchObject([{ severity: 'warning', message: expect.stringMatching(words) }]);
});
