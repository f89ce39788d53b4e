import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { timed } from '../harness/measure.js';
import { peakResidentMb } from '../harness/proc.js';
import { startServer } from '../harness/skillyard.js';

const BLOCK = randomBytes(1024 * 1024);

const HASHER = {
  // The process that is measured must outlast the upload.
  'skillyard.yaml': 'limits: { idle_ms: 600000 }',
  'skills/hash/skill.yaml': JSON.stringify({
    id: 'hash',
    description: 'Hashes a file, and copies it if asked to.',
    side_effect: false,
    timeout_ms: 600_000,
    input_schema: {
      type: 'object',
      properties: { file: { type: 'string', format: 'file' }, copy: { type: 'boolean' } },
    },
  }),
  'skills/hash/index.js': `
    const { createHash } = require('node:crypto');
    const { pipeline } = require('node:stream/promises');
    module.exports = async ({ file, copy }, { files }) => {
      const target = copy ? files.create() : createHash('sha256');
      await pipeline(files.open(file), target);
      return { pid: process.pid, ref: target.ref, sha256: target.digest?.('hex') };
    };`,
};

export default async function largeFile(bench) {
  const megabytes = bench.size(1024, 64);
  const { url, headers, pid } = await startServer(bench, bench.project(HASHER));
  const send = async (method, path, body = []) => {
    const outgoing = request(url + path, { method, headers });
    const [[response]] = await Promise.all([once(outgoing, 'response'), pipeline(body, outgoing)]);
    if (response.statusCode >= 300) throw new Error(`${path} failed: ${JSON.stringify(await json(response))}`);
    return response;
  };
  const upload = async (blocks) => (await json(await send('POST', '/v1/files', blocks))).ref;
  const call = async (input) =>
    (await json(await send('POST', '/v1/skills/hash/call', [JSON.stringify({ input })]))).output;

  const skillPid = (await call({ file: await upload(['small']) })).pid;
  const processes = { host: pid, skill: skillPid };
  // This resets the peak to what is resident now.
  for (const each of Object.values(processes)) writeFileSync(`/proc/${each}/clear_refs`, '5');
  const idle = { host: peakResidentMb(pid), skill: peakResidentMb(skillPid) };

  const blocks = Array.from({ length: megabytes }, () => BLOCK);
  const expected = await sha256(blocks);
  const step = async (what, work) => {
    const ms = await timed(work);
    bench.report({ what: `${megabytes} MiB ${what}`, value: (megabytes / ms) * 1000, unit: 'MiB/s' });
    for (const [name, each] of Object.entries(processes)) {
      const value = peakResidentMb(each) - idle[name];
      bench.report({ what: `the ${name}'s peak above idle, once ${what}`, value, unit: 'MB', atMost: 60 });
    }
  };
  let file;
  await step('uploaded', async () => (file = await upload(blocks)));
  await step('hashed by a skill', async () => {
    const output = await call({ file });
    if (output.sha256 !== expected || output.pid !== skillPid)
      throw new Error(`Wrong hash or process: ${JSON.stringify(output)}`);
  });
  await step('copied by a skill', async () => (file = (await call({ file, copy: true })).ref));
  await step('downloaded', async () => {
    if ((await sha256(await send('GET', `/v1/files/${file}`))) !== expected) throw new Error('The copy differs.');
  });
}

async function sha256(chunks) {
  const hash = createHash('sha256');
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest('hex');
}
