import { createPrivateKey, hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { expect, test } from 'vitest';
import { readPackage, writePackage } from '../../../src/authoring/packages/archive.js';
import { digestOfFiles } from '../../../src/authoring/packages/contents.js';
import { findCredentials } from '../../../src/authoring/packages/credentials.js';
import { limits } from './support.js';

const filesOf = (texts) => new Map(Object.entries(texts).map(([path, text]) => [path, Buffer.from(text)]));
const FILES = filesOf({
  'skill.yaml': 'id: greet\nversion: 1.0.0\ndescription: Greets.\n',
  'index.js': 'module.exports = () => "hello";\n',
  [`assets/${'long'.repeat(30)}/问候.txt`]: '你好\n',
});
const PACKAGE = { name: 'greet', files: FILES, digest: digestOfFiles(FILES) };
const KEY = createPrivateKey({
  key: Buffer.concat([Buffer.from('302e020100300506032b657004220420', 'hex'), Buffer.alloc(32, 7)]),
  format: 'der',
  type: 'pkcs8',
});
const LABEL = { format: 1, name: 'greet', digest: PACKAGE.digest };

function entry(path, { content = '', ...fields } = {}) {
  const header = new Header({ path, size: content.length, type: 'File', mode: 0o644, ...fields });
  header.encode();
  return Buffer.concat([header.block, Buffer.from(content.padEnd(Math.ceil(content.length / 512) * 512, '\0'))]);
}
const archive = (entries, label = LABEL) =>
  gzipSync(
    Buffer.concat([
      entry('skillyard-package.json', { content: JSON.stringify(label) }),
      ...entries,
      Buffer.alloc(1024),
    ]),
  );

test('format 1 is frozen: its fixture reads, and the same files still give its bytes', async () => {
  const frozen = readFileSync(new URL('./fixtures/greet-1.0.0.tgz', import.meta.url));
  expect(await readPackage(frozen, limits)).toEqual({
    ...PACKAGE,
    digest: 'sha256:c2110ec8ed0484caeb021950a50532a680c5c9f0123669062323a9dbd0d822c3',
    signer: 'ed25519:6kpsY-KcUgq-9VB7Ey7F-ZVHdq6-vnuSQh7qaRRG0iw',
  });
  expect(hash('sha256', await writePackage(PACKAGE, KEY))).toBe(hash('sha256', frozen));
});

test.each([
  ['a symbolic link', [entry('skill/a', { type: 'SymbolicLink', linkpath: '../b' })], /"skill\/a" is a symbolic link/],
  ['a hard link', [entry('skill/a', { type: 'Link', linkpath: 'skill/b' })], /is a hard link/],
  ['a device', [entry('skill/a', { type: 'BlockDevice' })], /is a device/],
  ['a pipe', [entry('skill/a', { type: 'FIFO' })], /is a pipe/],
  ['a parent path', [entry('skill/a/../../b')], /leaves the skill's folder/],
  ['an absolute path', [entry('/skill/a')], /lies outside skill\//],
  ['a second slash', [entry('skill//a')], /leaves the skill's folder/],
  ['a backslash', [entry('skill/a\\b')], /not a plain path/],
  ['a dotfile', [entry('skill/.git/config')], /is a dotfile/],
  ['a path twice', [entry('skill/a'), entry('skill/a')], /duplicate/],
  ['a path in two cases', [entry('skill/d/a'), entry('skill/D/b')], /duplicate/],
  ['a file that is a folder too', [entry('skill/a'), entry('skill/a/b')], /duplicate/],
  ['too many files', Array.from({ length: 10_001 }, (_, at) => entry(`skill/${at}`)), /limits.code_files/],
  ['other files than its digest names', [entry('skill/a')], /do not match its digest/],
])('refuses an archive with %s', async (_, entries, message) => {
  await expect(readPackage(archive(entries), limits)).rejects.toThrow(message);
});

test('refuses a gzip bomb by its header', async () => {
  const head = gzipSync(gunzipSync(archive([entry('skill/zeros', { size: 2 ** 32 })])));
  const bomb = Buffer.concat([head, ...Array(4096).fill(gzipSync(Buffer.alloc(2 ** 20)))]);
  await expect(readPackage(bomb, limits)).rejects.toMatchObject({ code: 'TOO_LARGE' });
});

test('tells a newer format, a cut file, another archive and a wrong signature apart', async () => {
  const read = (bytes) => expect(readPackage(bytes, limits)).rejects;
  await read(archive([entry('new', { type: 'FIFO' })], { format: 2 })).toThrow(/format 2.*Upgrade Skillyard/);
  const signed = await writePackage(PACKAGE, KEY);
  await read(signed.subarray(0, signed.length - 60)).toThrow(/damaged/);
  await read(gzipSync(entry('index.js'))).toThrow(/not a Skillyard package/);
  await read(Buffer.from('PK')).toThrow(/not a Skillyard package/);
  const renamed = gunzipSync(signed);
  renamed.write('"other"', renamed.indexOf('"greet"'));
  await read(gzipSync(renamed)).toThrow(/signature is wrong/);
});

const RANDOM = 'q7Zk2Pw9Lm4Xc8Vb3Nh6Tj1Rd5Fg0Sy2Ua7E';

test.each([
  `const key = "${'AKIA'}${RANDOM.slice(0, 16).toUpperCase()}";`,
  `${'ghp'}_${RANDOM}`,
  `new OpenAI({ k: '${'sk'}-proj-${RANDOM}' })`,
  `-----BEGIN RSA ${'PRIVATE'} KEY-----\r\n${RANDOM}`,
  `{"private_key": "-----BEGIN ${'PRIVATE'} KEY-----\\n${RANDOM}"}`,
  `postgres://app:${'hunter22'}@db.internal/app`,
  `Authorization: Bearer ${RANDOM}`,
  `  "apiKey": "${RANDOM}",`,
  `DB_PASSWORD=${RANDOM}\r`,
  `client_secret: ${RANDOM} # ours`,
])('finds the credential in line %#, and does not repeat it', (line) => {
  for (const encoding of ['utf8', 'utf16le']) {
    expect(findCredentials(filesOf({ 'a.js': Buffer.from(`one\ntwo\n${line}\nlast`, encoding) }))).toEqual([
      { severity: 'error', file: 'a.js', line: 3, message: expect.stringMatching(/^This looks like [a-zA-Z ()]+\.$/) },
    ]);
  }
});

test('lets names, placeholders and excused lines pass', () => {
  const lines = [
    'const apiKey = context.secrets.API_KEY;',
    'required_secrets: [STRIPE_SECRET_KEY]',
    'token: "Bearer ${secrets.TOKEN}"',
    'api_key = "your-key-1a2b3c4d5e"',
    'postgres://user:password@localhost/db and https://u:${PASS}@host',
    `next_page_token: "${RANDOM}"`,
    'if (pem.startsWith("-----BEGIN PRIVATE KEY-----")) return;',
    'class="sk-folding-cube-with-a-very-long-name"',
    `secret = "${RANDOM}" // skillyard:not-a-secret`,
  ];
  expect(findCredentials(filesOf({ 'a.js': lines.join('\n') }))).toEqual([]);
});
