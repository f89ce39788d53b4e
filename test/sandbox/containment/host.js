// Makes one call as a host of its own, so that a test can choose its user and environment, and can kill it.
import { execFileSync } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';

const { library, dir, id, input, unconfined, forked } = JSON.parse(process.argv[2]);
const request = { ...input, hostPid: process.pid };
const print = (value) => new Promise((resolve) => process.stdout.write(`\n${JSON.stringify(value)}\n`, resolve));

const main = `${dir}/skills/${id}/main.py`;

if (unconfined && existsSync(main)) {
  await print({ ok: true, output: JSON.parse(execFileSync('python3', [main, JSON.stringify(request)])) });
} else if (unconfined) {
  const { execute } = createRequire(import.meta.url)(`${dir}/skills/${id}/index.js`);
  await print({ ok: true, output: await execute(request) });
  process.exit();
} else {
  const { createYard } = await import(library);
  const yard = await createYard({ dir, log: (entry) => console.error(entry.message) });
  let spawned = [];
  subscribe('child_process', ({ process }) => spawned.push(process));
  const launcher = () => (spawned.some(({ spawnargs }) => /launcher/.test(spawnargs)) ? 'spawned' : 'forked');
  // Each of these calls starts a process, until one comes from the fork server.
  for (let waiting = forked; waiting; waiting = launcher() === 'spawned') {
    spawned = [];
    await yard.call('exit', {});
  }
  await print({ ...(await yard.call(id, request)), launcher: launcher() });
  await yard.close();
}
