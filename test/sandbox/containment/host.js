// Makes one call as a host of its own, so that a test can choose its user and environment, and can kill it.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { allForked, untilForked } from './forked.js';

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
  if (forked) await untilForked(yard);
  await print({ ...(await yard.call(id, request)), forked: allForked() });
  await yard.close();
}
