import { basename } from 'node:path';
import { transformSync } from 'esbuild';
import { afterAll, expect, test, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { checkCommands } from '../../src/extensions/chat/commands/config/check-commands.js';
import { checkManifest } from '../../src/kinds/kinds.js';
import { checkSettings, settingsSchema } from '../support/settings.js';
import { commandsOf, isRun, PAGES, readPage } from './pages.js';

const LOADERS = {
  'skill.yaml': (text) => checkManifest(Buffer.from(text)),
  'skillyard.yaml': (text) => checkSettings('skillyard.yaml', Buffer.from(withVariablesSet(text))),
  'cli-config.yaml': (text) => checkCommands('cli-config.yaml', Buffer.from(text)),
};

afterAll(() => vi.unstubAllEnvs());

test.each(PAGES.filter(({ samples }) => samples.length > 0))('the samples of $path load', async (page) => {
  expect(await faultsOf(page)).toEqual([]);
});

test.each([
  ['yaml', '# skillyard.yaml\nlimits: { procesess: 3 }', /procesess/],
  ['yaml', 'timeout: 3', /timeout/],
  ['yaml', '# compose.yaml\nservices: {}', /No loader/],
  ['js', '// skills/lonely/index.js\nexport default () => 1;', /Nothing on the page runs/],
  ['js fragment', 'await await;', /Unexpected/],
  ['js', 'console.log(1);', /mark it/],
  ['json', '{"a": }', /JSON/],
  ['', 'anything', /mark it/],
])('a faulty sample is noticed: %s, %j', async (fence, text, fault) => {
  const page = readPage('docs/new.md', `\`\`\`${fence}\n${text}\n\`\`\``);
  expect(await faultsOf(page)).toEqual([expect.stringMatching(fault)]);
});

async function faultsOf(page) {
  const faults = [];
  for (const sample of page.samples) {
    await checkSample(sample, page).catch((error) => faults.push(`${sample.title}: ${error.message}`));
  }
  return faults;
}

async function checkSample(sample, page) {
  const { language, mark, file, text } = sample;
  const isFragment = mark === 'fragment';
  if (language === 'yaml') await (isFragment && !file ? parse(text) : loadYaml(sample));
  else if (language === 'json' && !isFragment) parseJsonLines(text);
  else if (language === 'js' || language === 'ts') transformSync(text, { loader: language, format: 'esm' });
  else if (['sh', 'console', 'text'].includes(language)) return;
  if (isFragment) return;
  if (file && !(file in LOADERS)) requireRun(file, page);
  else if (language !== 'yaml' && language !== 'json') {
    throw new Error('Name its file on the first line, or mark it as "fragment" after the language.');
  }
}

/** A sample that names no skill's folder may show only some keys of a manifest. */
async function loadYaml({ file, text }) {
  const keys = parse(text);
  const kind = file ? basename(file) : kindOf(keys);
  if (!(kind in LOADERS)) throw new Error(`No loader reads ${kind}.`);
  const isPart = kind === 'skill.yaml' && !file?.startsWith('skills/');
  const whole = isPart ? stringify({ id: 'sample', description: 'Stands in for a whole skill.', ...keys }) : text;
  const { problems } = await LOADERS[kind](whole);
  if (problems.length > 0) throw new Error(problems.map(({ message }) => message).join(' '));
}

function kindOf(keys) {
  return Object.keys(keys).every((key) => key in settingsSchema.shape) ? 'skillyard.yaml' : 'skill.yaml';
}

function withVariablesSet(text) {
  for (const [, name] of text.matchAll(/\$\{(\w+)\}/g)) vi.stubEnv(name, valueFor(name));
  return text;
}

function valueFor(variable) {
  if (variable === 'DATABASE_URL') return 'postgres://user:password@db.example.com/skillyard';
  if (variable === 'REDIS_URL') return 'redis://redis.example.com';
  if (variable === 'SLACK_APP_TOKEN') return 'xapp-sample';
  if (variable === 'SLACK_BOT_TOKEN') return 'xoxb-sample';
  if (variable.endsWith('_URL')) return 'https://service.example.com/hook';
  if (variable.endsWith('_HOST')) return 'service.example.com';
  return Buffer.from('a value for a sample of the docs').toString('base64').replace(/=+$/, 'A');
}

function parseJsonLines(text) {
  for (const value of text.split(/\n(?=\{)/)) JSON.parse(value);
}

/** A file counts as run where a command that runs names it or its skill. */
function requireRun(file, { samples }) {
  const name = file.startsWith('skills/') ? file.split('/')[1] : file;
  const lines = samples.filter(isRun).flatMap(commandsOf);
  if (!lines.some(({ line }) => line.split(' ').includes(name))) throw new Error(`Nothing on the page runs ${name}.`);
}
