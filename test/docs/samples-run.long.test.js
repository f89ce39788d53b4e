import { execFile } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { ADMIN_TOKEN, startServer } from '../support/cli.js';
import { CLI, lendProof, makeProject, ROOT, writeFiles } from '../support/project.js';
import { PYTHON } from '../support/python.js';
import { commandsOf, isRun, PAGES, readPage } from './pages.js';

const IN_EXAMPLES = '<!-- The samples run in a copy of examples/. -->';
const SERVER = 'http://127.0.0.1:3001';
const END_OF_COMMAND = /\n?<<status (\d+)>>\n/;

for (const page of PAGES.filter(({ path, samples }) => path !== 'README.zh-CN.md' && samples.some(isRun))) {
  const needsPython = page.samples.some(({ language }) => language === 'python');
  test.runIf(PYTHON || !needsPython)(`the samples of ${page.path} run, and print what it shows`, async () => {
    expect(await follow(page)).toEqual([]);
  });
}

test('other output, a failure and a failure that does not come are noticed', async () => {
  const sample = '$ echo one two\none …\n$ echo one\ntwo\n$ false\n$ echo error: no\nerror: no';
  const faults = await follow(readPage('docs/new.md', `\`\`\`console\n${sample}\n\`\`\``));
  expect(faults.map(({ line }) => line)).toEqual(['echo one', 'false', 'echo error: no']);
});

/** Does as a reader would, from the top: saves each file and types each command. Gives those that went otherwise. */
async function follow(page) {
  const { dir, env } = makeWorkplace(page);
  const faults = [];
  let server;
  for (const sample of page.samples) {
    if (isSaved(sample)) writeFiles(dir, { [sample.file]: `${sample.text}\n` });
    if (!isRun(sample)) continue;
    if (sample.text.includes(SERVER)) server ??= await startServer(dir);
    const commands = commandsOf(sample);
    const lines = commands.map(({ line }) => line.replace(/^npm ci && /, '').replaceAll(SERVER, server?.url));
    const outcomes = await type(lines, { cwd: dir, env });
    faults.push(...commands.map((command, at) => ({ ...command, ...outcomes[at] })).filter(differs));
  }
  return faults;
}

/** Settings are saved only where asked, since most name a service that is not there. */
function isSaved({ file, mark }) {
  if (file === 'skill.yaml' || file === 'skillyard.yaml') return mark === 'run';
  return file !== undefined && mark !== 'fragment';
}

/** An empty project with Skillyard installed, in a folder of its own so that samples may make others beside it. */
function makeWorkplace({ text }) {
  const home = makeProject({
    'bin/skillyard': `#!/bin/sh\nexec '${process.execPath}' '${CLI}' "$@"\n`,
    'bin/npx': '#!/bin/sh\nexec "$@"\n',
  });
  for (const name of ['skillyard', 'npx']) chmodSync(join(home, 'bin', name), 0o755);
  mkdirSync(join(home, 'node_modules'));
  symlinkSync(ROOT, join(home, 'node_modules/skillyard'));
  const dir = join(home, 'project');
  lendProof(dir);
  if (text.includes(IN_EXAMPLES)) copyExamples(dir);
  if (text.includes('--dir examples')) copyExamples(join(dir, 'examples'));
  const PATH = [join(home, 'bin'), join(process.execPath, '..'), process.env.PATH].join(':');
  return { dir, env: { ...process.env, PATH, HOME: home, NO_PROXY: '127.0.0.1', TOKEN: ADMIN_TOKEN } };
}

/** Without their hosts, so that no sample can reach a live service. */
function copyExamples(dir) {
  cpSync(join(ROOT, 'examples'), dir, { recursive: true, filter: (path) => !path.endsWith('.skillyard') });
  const settings = parse(readFileSync(join(dir, 'skillyard.yaml'), 'utf8'));
  for (const entry of Object.values(settings.skills)) entry.allowed_hosts = [];
  writeFiles(dir, { 'skillyard.yaml': stringify(settings) });
  lendProof(dir);
}

/** One shell for all the lines, so that its variables last. Both streams are read as one, as on a terminal. */
async function type(lines, options) {
  const script = ['exec 2>&1 </dev/null', ...lines.flatMap((line) => [line, 'echo "<<status $?>>"'])].join('\n');
  const { stdout } = await promisify(execFile)('bash', ['-o', 'pipefail', '-c', script], options);
  const parts = stdout.split(END_OF_COMMAND);
  return lines.map((_, at) => ({ printed: parts[2 * at], status: Number(parts[2 * at + 1]) }));
}

/** A command must fail just where the page shows an error. In what it shows, `…` stands for any text. */
function differs({ shown, printed, status }) {
  const showsFailure = shown.some((line) => /\berror:/.test(line));
  if (showsFailure !== (status !== 0)) return true;
  const pieces = shown.join('\n').trim().split('…');
  const pattern = pieces.map((piece) => piece.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('[^]*');
  return shown.length > 0 && !new RegExp(`^${pattern}$`).test(printed.trim());
}
