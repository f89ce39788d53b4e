// Has a built release store one of everything, and saves it here as VERSION.tgz for stored.test.js to open.
//   node test/stored/write-fixture.js PATH_OF_A_BUILT_RELEASE
// The key and tokens in the archive are made for it, and guard nothing else.
import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { create } from 'tar';
import { drive } from './driver.js';
import { AUTHOR, FILE_BYTES, LISTINGS, PROJECT, table } from './project.js';

/** Shortly before the daily schedule's time, which passes before the test opens the project. */
const WRITTEN_AT = '2026-06-01T08:45:00Z';
/** Folders of `.skillyard/` that are made again on each machine. */
const REBUILT = ['snapshots', 'dependencies', 'cache', 'probes', 'run'];

if (!process.argv[2]) throw new Error('Give the path of a built release.');
const release = resolve(process.argv[2]);
const work = mkdtempSync(join(tmpdir(), 'skillyard-stored-'));
const dir = join(work, 'project');
const { cli, json, serve } = drive(release, dir, WRITTEN_AT);

try {
  writeFiles(dir, PROJECT);
  const signer = await installPackage();
  const tokens = await makeTokens();
  await setReleases();
  const server = await serve();
  const stored = await storeThrough(server, tokens).finally(() => server.stop());
  // With no server running, these stay in their queues.
  const queued = (await json('run', 'charge', '--input', '{"cents":9}', '--async')).call_id;
  await cli('run', 'order');
  const listings = {};
  for (const command of LISTINGS) listings[command] = await json(...command.split(' '));
  const [{ week }] = await json('health', 'charge');
  const record = { writtenAt: WRITTEN_AT, signer, tokens, ...stored, queued, listings, week };
  writeFileSync(join(work, 'record.json'), JSON.stringify(record, null, 2));
  save();
} finally {
  rmSync(work, { recursive: true, force: true });
}

function writeFiles(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

async function installPackage() {
  const author = join(work, 'author');
  const key = join(work, 'signing.pem');
  writeFiles(author, AUTHOR);
  mkdirSync(join(dir, 'vendor'));
  const [signer] = /ed25519:[\w-]+/.exec(await cli('keygen', '--out', key));
  await cli('pack', 'greet', '--dir', author, '--out', join(dir, 'vendor/greet.tgz'), '--sign', key);
  await cli('install', 'vendor/greet.tgz', '--yes', '--signer', signer);
  return signer;
}

async function makeTokens() {
  const make = (user, role, ...more) => cli('token', 'create', '--user', user, '--role', role, ...more);
  const tokens = {
    admin: await make('root', 'admin', '--expires', 'never'),
    plain: await make('plain', 'staff', '--label', 'No tenant'),
    tenanted: await make('tenanted', 'staff', '--tenant', 'north'),
    revoked: await make('gone', 'staff'),
  };
  await cli('token', 'revoke', tokens.revoked);
  return tokens;
}

async function setReleases() {
  await cli('promote', 'rates@2.0.0');
  await cli('rollout', 'rates@2.1.0', '--percent', '50');
  await cli('disable', 'retired', '--note', 'Use rates');
}

async function storeThrough(server, tokens) {
  const admin = server.as(tokens.admin);
  await admin.post('/v1/secrets/SHARED_KEY', { value: 'of-the-project' });
  await admin.post('/v1/secrets/SHARED_KEY/grant', { skill: 'reveal' });
  await admin.post('/v1/secrets/OWN_KEY', { value: 'of-the-skill', skill: 'reveal' });
  const users = {};
  for (const user of ['plain', 'tenanted']) users[user] = await storeAs(server.as(tokens[user]), user);

  const sessions = {};
  for (const id of 'abcdefghijkl') sessions[id] = (await admin.call('rates', {}, { session_id: id })).version;
  assert.deepEqual(new Set(Object.values(sessions)), new Set(['2.0.0', '2.1.0']));

  await admin.call('order', { fail: true });
  await admin.poll('/v1/dead-letters', ({ items }) => items.length === 1);
  const offer = { manifest: table('offered', '1.0.0'), purpose: 'A test.' };
  const { id: submission } = await server.as(tokens.tenanted).post('/v1/market/submissions', offer);
  await admin.poll(`/v1/market/submissions/${submission}`, ({ status }) => status === 'in_review');
  return { users, sessions, submission };
}

async function storeAs(user, name) {
  await user.post('/v1/me/secrets/OWN_KEY', { value: `of-user-${name}` });
  await user.post('/v1/me/secrets/OWN_KEY', { value: `of-session-${name}`, session_id: 'talk' });
  const file = await (await user.send('/v1/files?name=data.bin', { method: 'POST', body: FILE_BYTES })).json();
  const keyed = await user.call('charge', { cents: 100 }, { key: 'charge-1' });
  const finished = await user.ended((await user.call('charge', { cents: 200 }, { async: true })).call_id);
  const waiting = await user.call('refund', { cents: 50 }, { key: 'refund-1' });
  const unknown = await user.call('crash', { cents: 60 }, { key: 'crash-1' });
  const paused = await user.call('exchange', {}, { key: 'exchange-1' });
  assert.deepEqual(
    [keyed.ok, finished.result.ok, waiting.error.code, unknown.error.code, paused.error.code],
    [true, true, 'APPROVAL_REQUIRED', 'OUTCOME_UNKNOWN', 'APPROVAL_REQUIRED'],
  );
  return { file, keyed, finished, waiting: waiting.call_id, unknown: unknown.call_id, paused: paused.call_id };
}

function save() {
  for (const name of REBUILT) rmSync(join(dir, '.skillyard', name), { recursive: true, force: true });
  const files = ['record.json', ...readdirSync(dir, { recursive: true }).map((name) => join('project', name))]
    .filter((name) => statSync(join(work, name)).isFile())
    .sort((a, b) => a.localeCompare(b));
  for (const name of files) {
    const bytes = readFileSync(join(work, name));
    for (const path of [work, release, process.execPath]) assert(!bytes.includes(path), `${name} holds ${path}`);
  }
  const { version } = JSON.parse(readFileSync(join(release, 'package.json'), 'utf8'));
  const file = fileURLToPath(new URL(`${version}.tgz`, import.meta.url));
  create({ file, sync: true, cwd: work, gzip: { level: 9 }, portable: true, noMtime: true }, files);
}
