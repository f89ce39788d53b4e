// Each module of src/vendor names what we use of a large package, and is built into one file with only that code.
// Users are spared some 35 MB of other builds, source maps and unused parts.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { build } from 'esbuild';

export async function buildVendor() {
  const { metafile } = await build({
    entryPoints: ['src/vendor/*.ts'],
    outdir: 'dist/vendor',
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    mainFields: ['module', 'main'],
    // The first three are shared with our own code. BullMQ loads the others only for backends that we do not use.
    external: ['@opentelemetry/api', 'ioredis', 'pg', 'redis', '@valkey/valkey-glide', 'msgpackr-extract'],
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
    // BullMQ tells errors apart by their classes' names.
    keepNames: true,
    metafile: true,
    logLevel: 'warning',
  });
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  writeFileSync('dist/vendor/LICENSES.txt', [...folders].sort().map(licenceOf).join('\n\n'));
}

/** Keeps these files out of the command's bundle, which is read at every start. */
export const vendorStaysApart = {
  name: 'vendor-stays-apart',
  setup({ onResolve }) {
    onResolve({ filter: /\/vendor\/[\w-]+\.js$/ }, ({ path }) => ({
      path: `../vendor/${basename(path)}`,
      external: true,
    }));
  },
};

function licenceOf(folder) {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} has no licence file to ship with its code.`);
  return [`== ${name} ${version} ==`, ...files.map((file) => readFileSync(`${folder}/${file}`, 'utf8'))].join('\n\n');
}
