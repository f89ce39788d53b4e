// The names that users' programs and files depend on. To change a list on purpose: npx vitest run test/surface --update
// A line that goes away breaks someone, and needs an upgrade step in CHANGELOG.md.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { ERROR_CODES } from '../../dist/index.js';
import { runCli, startServer } from '../support/cli.js';
import { makeProject, ROOT } from '../support/project.js';
import { startYard } from '../support/yard.js';
import { commandsUnder, declaredIn, keysOf, routesOf } from './read-surface.js';

const read = (...path) => readFileSync(join(...path), 'utf8');

function expectList(name, lines) {
  const sorted = [...new Set(lines)].sort((a, b) => (a < b ? -1 : 1));
  return expect.soft(`${sorted.join('\n')}\n`).toMatchFileSnapshot(`${name}.txt`);
}

/** With those of the objects that it holds, as in `files.store`. */
function membersOf(name, object) {
  return Object.entries(object).flatMap(([key, value]) => [
    `${name}.${key}`,
    ...(value?.constructor === Object ? membersOf(`${name}.${key}`, value) : []),
  ]);
}

/** The editor's schema stops at `steps` and `rules`, but `check` answers an unknown key with the known ones. */
async function keysInsideStepsAndRules() {
  const unknown = { zzzzzzzz: 1 };
  const manifests = {
    'steps[]': { steps: [{ id: 'a', skill: 'b', ...unknown }] },
    'steps[].compensate': { steps: [{ id: 'a', skill: 'b', compensate: { skill: 'b', ...unknown } }] },
    rules: { rules: { table: [{ output: 1 }], ...unknown } },
    'rules.table[]': { rules: { table: [{ output: 1, ...unknown }] } },
  };
  const keys = [];
  for (const [path, manifest] of Object.entries(manifests)) {
    const text = JSON.stringify({ id: 'a', description: 'Has an unknown key.', ...manifest });
    const { stdout } = await runCli(makeProject({ 'skills/a/skill.yaml': text }), ['check', '--json']);
    const [, known] = /The keys here are:? ([\w, ]+)/.exec(stdout);
    keys.push(...known.split(', ').map((key) => `${path}.${key}`));
  }
  return keys;
}

test('error codes', () => expectList('error-codes', ERROR_CODES));

test('exports of the package, and the methods of a yard', async () => {
  const { bin, exports } = JSON.parse(read(ROOT, 'package.json'));
  const lines = Object.keys(bin).map((name) => `bin ${name}`);
  for (const [path, entry] of Object.entries(exports)) {
    const specifier = `skillyard${path.slice(1)}`;
    lines.push(specifier);
    if (!entry.types) continue;
    const values = Object.keys(await import(pathToFileURL(join(ROOT, entry.default))));
    const types = declaredIn(read(ROOT, entry.types)).filter((name) => !values.includes(name));
    lines.push(...values.map((name) => `${specifier} ${name}`), ...types.map((name) => `${specifier} type ${name}`));
  }
  const { yard } = await startYard();
  await expectList('exports', [...lines, ...membersOf('yard', yard)]);
});

test('commands and options', { timeout: 180_000 }, async () => {
  await expectList('commands', await commandsUnder(makeProject()));
});

test('routes', async () => {
  const server = await startServer(makeProject());
  await expectList('routes', routesOf((await server.request('GET', '/openapi.json')).body));
});

test("keys of the manifest, the settings and the commands file, as the editor's schemas have them", async () => {
  const dir = makeProject();
  expect(await runCli(dir, ['init'])).toMatchObject({ status: 0 });
  const inner = { skill: await keysInsideStepsAndRules() };
  const lists = { skill: 'manifest-keys', skillyard: 'settings-keys', 'cli-config': 'cli-config-keys' };
  for (const [file, list] of Object.entries(lists))
    await expectList(list, [
      ...keysOf(JSON.parse(read(dir, `.skillyard/schemas/${file}.json`))),
      ...(inner[file] ?? []),
    ]);
});
