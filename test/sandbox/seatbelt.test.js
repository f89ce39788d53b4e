// Seatbelt itself runs only on macOS. These check what it is asked for, and run all that surrounds it.
import { once } from 'node:events';
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { Resolver } from '../../src/egress/resolver.js';
import { seatbeltConfinement } from '../../src/sandbox/confine/seatbelt.js';
import { seatbeltCommand } from '../../src/sandbox/programs/seatbelt/profile.js';
import { openSeatbeltTrees } from '../../src/sandbox/programs/seatbelt/trees.js';
import { startMock } from '../support/mock-server.js';
import { makeProject } from '../support/project.js';

const APP = 'Resources/Python.app/Contents/MacOS/Python';

/** The rules of a command, with their parameters filled in. */
function rulesOf(argv) {
  const paths = Object.fromEntries(argv.filter((_, at) => argv[at - 1] === '-D').map((pair) => pair.split('=')));
  const profile = argv[argv.indexOf('-p') + 1];
  return profile.replace(/\(param "(\w+)"\)/g, (_, name) => paths[name]).split('\n');
}

const launchIn = (folder, more) => ({
  scratch: { folder, bytes: 2 ** 20, entries: 100 },
  limits: { processes: 8 },
  places: [],
  hidden: [],
  stdio: ['ignore', 'pipe', 'ignore'],
  ...more,
});

test("a guest gets its working folder, the Python behind a stub, and its folders' rights", () => {
  const dir = realpathSync(makeProject({ python3: '', [APP]: '', 'guest/main.py': '', 'own/a': '' }));
  const interpreter = {
    executable: join(dir, 'python3'),
    libraries: [join(dir, APP)],
    files: [],
    folders: [],
    flags: () => [],
  };
  const rules = (folders) =>
    rulesOf(
      seatbeltConfinement(interpreter).command({
        script: join(dir, 'guest/main.py'),
        folder: join(dir, 'own'),
        folders,
      }).argv,
    );
  const starting = (start, folders) => rules(folders).filter((rule) => rule.startsWith(`(allow ${start}`));

  expect(starting('process-exec')).toEqual([`(allow process-exec (literal ${dir}/python3) (literal ${dir}/${APP}))`]);
  expect(starting('file-read*')[0]).toContain(`(literal ${dir}/guest)`);
  expect(starting('file-write')).toEqual([]);
  const folders = [
    { path: '/docs', access: 'read' },
    { path: '/out', access: 'write' },
  ];
  expect(starting('file-read*', folders)[0]).toContain('(subpath /docs) (subpath /out)');
  expect(starting('file-write', folders)).toEqual([expect.stringMatching(/unlink \(subpath \/out\)\)$/)]);
});

test('a tree gets only the proxy, and of the project only its own folders', () => {
  const dir = realpathSync(makeProject({ 'scratch/a': '' }));
  const rules = rulesOf(seatbeltCommand(launchIn(join(dir, 'scratch'), { argv: ['/bin/sh'], hidden: [dir] }), 4321));

  expect(rules.filter((rule) => /^\(allow.*network/.test(rule))).toEqual([
    '(allow network-outbound (remote tcp "localhost:4321"))',
    `(allow file-write* network-bind network-inbound network-outbound (subpath ${dir}/scratch))`,
  ]);
  expect(rules.filter((rule) => rule.includes(dir)).map((rule) => rule.split(' ')[0])).toEqual([
    '(deny',
    '(allow',
    '(allow',
  ]);
});

test.runIf(existsSync('/usr/bin/curl'))(
  'curl reaches a listed host through the proxy variables, and no other',
  async () => {
    const listed = await startMock((request, response) =>
      response.end(`${request.url} ${request.headers['proxy-authorization']};`),
    );
    const unlisted = await startMock((_, response) => response.end('reached'));
    const trees = await openSeatbeltTrees(({ argv }) => argv);
    onTestFinished(() => trees.close());
    const refused = [];
    const network = {
      resolver: new Resolver([listed.host]),
      timeoutMs: 20_000,
      isLive: () => true,
      onFailure: (target) => refused.push(target),
    };
    const script = `sleep 600 &
    curl -s ${listed.url}/plain; curl -s --proxytunnel ${listed.url}/tunnel
    curl -s -w '%{http_code};' ${unlisted.url}; curl -s -w '%{http_code}' --proxy "\${http_proxy#*@}" ${listed.url}`;
    const { child } = trees.launch(launchIn(makeProject(), { argv: ['/bin/sh', '-c', script], network }));

    // The output ends only once the sleeper has been ended too.
    const [printed] = await Promise.all([text(child.stdout), once(child, 'close')]);
    expect(printed).toBe('/plain undefined;/tunnel undefined;403;407');
    expect(refused).toEqual([unlisted.host]);
  },
);
