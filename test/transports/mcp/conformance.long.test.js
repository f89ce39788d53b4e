import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { conformanceSkills } from '../../optional/conformance/skills.js';
import { ADMIN_TOKEN, startServer } from '../../support/cli.js';
import { startMock } from '../../support/mock-server.js';
import { ECHO, makeProject, ROOT, skill } from '../../support/project.js';
import { LEGACY, MODERN } from './fixtures.js';

const HOME = join(ROOT, 'test/optional/conformance');
const PACKAGE = join(HOME, 'node_modules/@modelcontextprotocol/conformance');
/** The suite needs Node 22. The server runs on whichever Node runs the tests. */
const NODE = Number.parseInt(process.versions.node) >= 22 ? process.execPath : process.env.SKILLYARD_TEST_NODE;
const SKILLS_SCENARIOS = ['enumeration', 'manifest', 'directory'].map((name) => `sep-2640-skills-${name}`);

test.skipIf(!NODE || !existsSync(PACKAGE))('the official conformance suite', { timeout: 180_000 }, async () => {
  let edits = 0;
  const editor = await startMock((_request, response) => {
    const change = edits++ % 2 === 0 ? 'disable' : 'enable';
    void request('POST', `/v1/skills/spare/${change}`, {}).then(({ status }) => response.writeHead(status).end());
  });
  const dir = makeProject(conformanceSkills(editor), skill('spare', ECHO));
  const { url, request } = await startServer(dir, ['--anonymous', '--tools', 'all']);
  // The suite gives these half a second or so, which a busy machine would spend on starting them.
  for (const id of ['test_streaming_elicitation', 'test_logging_tool', 'test_trigger_tool_change']) {
    await request('POST', `/v1/skills/${id}/call`, { input: {} });
  }
  const excuses = parse(readFileSync(join(HOME, 'expected-failures.yaml'), 'utf8'));

  async function checkRevision(revision) {
    const scenarios = await runSuite(url, ['--requirements', revision]);
    const required = parse(readFileSync(join(PACKAGE, `requirements/${revision}.yaml`), 'utf8')).server;
    expect([...scenarios.keys()]).toEqual(expect.arrayContaining(required));
    const expected = excuses.flatMap((excuse) => [...(excuse.both ?? []), ...(excuse[revision] ?? [])]);
    const failures = [...scenarios].flatMap(([name, checks]) =>
      checks
        .filter(({ status }) => status === 'FAILURE' || status === 'WARNING')
        .map(({ id, errorMessage }) => ({ entry: expected.includes(name) ? name : `${name}:${id}`, errorMessage })),
    );
    const unexpected = failures.filter(({ entry }) => !expected.includes(entry));
    const stale = expected.filter((entry) => !failures.some((failure) => failure.entry === entry));
    expect.soft({ unexpected, stale }, revision).toEqual({ unexpected: [], stale: [] });
  }

  async function checkSkills() {
    for (const name of SKILLS_SCENARIOS) {
      const checks = (await runSuite(url, ['--scenario', name])).get(name);
      expect.soft(checks.length, name).toBeGreaterThan(5);
      expect.soft(checks.filter(({ status }) => status !== 'SUCCESS')).toEqual([]);
    }
  }

  await Promise.all([checkRevision(MODERN), checkRevision(LEGACY).then(checkSkills)]);
});

/** Gives each scenario's checks by its name. The exit status would cover only the scenarios that are scored. */
async function runSuite(url, selection) {
  const results = makeProject();
  const program = ['--import', pathToFileURL(join(HOME, 'send-token.js')).href, join(PACKAGE, 'dist/index.js')];
  const args = [...program, 'server', '--url', `${url}/mcp`, '--output-dir', results, ...selection];
  const env = { ...process.env, SKILLYARD_ADMIN_TOKEN: ADMIN_TOKEN, NO_COLOR: '1' };
  const error = await new Promise((resolve) => {
    const child = execFile(NODE, args, { env, maxBuffer: Infinity }, resolve);
    onTestFinished(() => void child.kill());
  });
  const folders = readdirSync(results);
  if (folders.length === 0) throw error;
  return new Map(
    folders.map((folder) => [
      folder.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ''),
      JSON.parse(readFileSync(join(results, folder, 'checks.json'), 'utf8')),
    ]),
  );
}
