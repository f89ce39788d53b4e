import { existsSync, readdirSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { Bench } from './harness/bench.js';
import { formatReport } from './harness/report.js';
import { CLI } from './harness/skillyard.js';

const KNOWN = readdirSync(new URL('benchmarks', import.meta.url)).map((file) => file.replace(/\.js$/, ''));
const USAGE = `Usage: npm run bench -- [--quick] [NAME[:PART,...]]...\nNames: ${KNOWN.join(', ')}`;

const { quick, names } = readArguments();
const rows = [];
for (const [name, parts] of names.map((each) => each.split(':'))) {
  const started = performance.now();
  const bench = new Bench({ quick, parts: parts?.split(',') });
  const interrupt = () => void bench.close().finally(() => process.exit(1));
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    const { default: run } = await import(`./benchmarks/${name}.js`);
    await run(bench);
  } catch (error) {
    console.error(error);
    bench.report({ what: 'did not finish', failed: true });
    process.exitCode = 1;
  } finally {
    await bench.close();
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  }
  rows.push(...bench.rows.map((row) => ({ name, ...row })));
  console.error(`${name}: ${((performance.now() - started) / 1000).toFixed(1)} s`);
}
console.log(formatReport(rows, { quick }));

function readArguments() {
  try {
    const { values, positionals } = parseArgs({ options: { quick: { type: 'boolean' } }, allowPositionals: true });
    const unknown = positionals.find((name) => !KNOWN.includes(name.split(':')[0]));
    if (unknown) throw new Error(`There is no benchmark "${unknown}".`);
    if (!existsSync(CLI)) throw new Error('Skillyard is not built. Run: npm run build');
    return { quick: values.quick ?? false, names: positionals.length > 0 ? positionals : KNOWN };
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    process.exit(2);
  }
}
