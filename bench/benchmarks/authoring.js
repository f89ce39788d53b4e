import { ok, strictEqual } from 'node:assert';
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { childEnv, compareTrials, runNode, timed } from '../harness/measure.js';
import { skill, skillIds } from '../harness/skills.js';
import { CLI } from '../harness/skillyard.js';

const NPM_INSTALL = ['install', '--ignore-scripts', '--no-audit', '--no-fund'];
const PIP_INSTALL = [
  '-m',
  'pip',
  'install',
  '--quiet',
  '--only-binary=:all:',
  '--target',
  'lib',
  '-r',
  'requirements.txt',
];
const NPM_PACKAGES = { express: '5.1.0', ajv: '8.17.1', lodash: '4.17.21', yaml: '2.8.1', ms: '2.1.3' };
const PYPI_PACKAGES = { httpx: '0.28.1', jinja2: '3.1.6', requests: '2.32.5', click: '8.1.8', idna: '3.10' };

/** The commands of an author, each beside the plain tool that does the least of its work. Download caches are warm. */
export default async function authoring(bench) {
  for (const [, compare] of bench.chosen({ check, pack, npm, pip })) await compare(bench);
}

async function check(bench) {
  for (const count of [10, bench.size(200, 40)]) {
    const ids = skillIds(count);
    const files = ids.map((id) => skill(id));
    const dir = bench.project(...files);
    const sample = ids.slice(0, 10);
    const loadEach = async () => {
      const load = (id) => runNode([join(dir, 'skills', id, 'index.js')]);
      const ms = await timed(async () => {
        for (const id of sample) await load(id);
      });
      return (ms * count) / sample.length;
    };
    const first = () => timeCheck(bench.project(...files), count, childEnv());
    const trials = [first, () => timeCheck(dir, count, childEnv()), loadEach];
    const [cold, warm, nodes] = await compareTrials(trials, count > 10 ? 1 : bench.size(3, 1));
    const peer = { name: 'a Node for each, in turn', value: nodes };
    bench.report({ what: `check of ${count} skills, the first time`, value: cold, unit: 'ms', peer });
    bench.report({ what: `check of ${count} skills, again`, value: warm, unit: 'ms', peer });
  }
}

async function pack(bench) {
  for (const [what, dependencies] of Object.entries({
    'a small skill': {},
    'a skill with express': { express: NPM_PACKAGES.express },
  })) {
    const description = { name: 'packed', version: '1.0.0', dependencies, bundleDependencies: true };
    const files = { ...skill('packed'), 'skills/packed/package.json': JSON.stringify(description) };
    const [dir, folder] = [bench.project(files), join(bench.project(files), 'skills/packed')];
    await run('npm', NPM_INSTALL, folder);
    const timePack = (program, args, cwd) => async () => {
      const out = bench.project();
      const ms = await timed(() => run(program, args(out), cwd));
      const { stdout } = await run('tar', ['-tzf', 'packed-1.0.0.tgz'], out);
      for (const name of ['index.js', ...Object.keys(dependencies)]) ok(stdout.includes(name), `${name} is not packed`);
      return ms;
    };
    const ours = timePack(process.execPath, (out) => [CLI, 'pack', 'packed', '--out', `${out}/packed-1.0.0.tgz`], dir);
    const theirs = timePack('npm', (out) => ['pack', '--silent', '--pack-destination', out], folder);
    const [value, npmPack] = await compareTrials([ours, theirs], 1);
    bench.report({ what: `pack of ${what}`, value, unit: 'ms', peer: { name: 'npm pack', value: npmPack } });
  }
}

function npm(bench) {
  return compareInstalls(bench, 'npm', NPM_PACKAGES, {
    files: (name, version) => ({
      'package.json': JSON.stringify({ dependencies: { [name]: version } }),
      'index.js': `require('${name}');\nmodule.exports = async () => ({});\n`,
    }),
    install: (folder) => run('npm', NPM_INSTALL, folder),
    target: 'node_modules',
  });
}

function pip(bench) {
  return compareInstalls(bench, 'pip', PYPI_PACKAGES, {
    files: (name, version) => ({
      'requirements.txt': `${name}==${version}\n`,
      'main.py': `import ${name}\n\ndef execute(input, context):\n    return {}\n`,
    }),
    install: (folder) => run('python3', PIP_INSTALL, folder),
    target: 'lib',
  });
}

/** Our side is the first `check` of a new project, which installs each skill's package and then loads it. */
async function compareInstalls(bench, tool, packages, { files, install, target }) {
  const project = (names) =>
    bench.project(
      ...names.map((name) => {
        const own = { 'skill.yaml': `id: ${name}\ndescription: Uses ${name}.\n`, ...files(name, packages[name]) };
        return Object.fromEntries(Object.entries(own).map(([file, text]) => [`skills/${name}/${file}`, text]));
      }),
    );
  const alone = async (names) => {
    const dir = project(names);
    const ms = await timed(() => Promise.all(names.map((name) => install(join(dir, 'skills', name)))));
    for (const name of names) ok(existsSync(join(dir, 'skills', name, target, name)), `${name} is not installed`);
    return ms;
  };
  const all = Object.keys(packages);
  // This fills the download cache for both sides.
  await alone(all);
  for (const [what, names] of Object.entries({ 'one skill': all.slice(0, 1), 'five skills at once': all })) {
    const value = await timeCheck(project(names), names.length);
    const peer = { name: `${tool} install`, value: await alone(names) };
    bench.report({ what: `installing with ${tool}, ${what}`, value, unit: 'ms', peer });
  }
}

function timeCheck(dir, count, env) {
  return timed(async () => {
    const { stdout } = await run(process.execPath, [CLI, 'check'], dir, env);
    strictEqual(Number(/(\d+) skills?/.exec(stdout)?.[1]), count, stdout);
  });
}

/** By default with the whole environment, since a registry may need its certificates. */
function run(program, args, cwd, env) {
  return promisify(execFile)(program, args, { cwd, env });
}
