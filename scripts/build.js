// Runs after `tsc`, and makes the parts of dist/ that it does not.
import { createHash } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { build, transform } from 'esbuild';
import { OPERATIONS } from '../dist/operations/table.js';
import { writeCodeCache } from './code-cache.js';
import { buildVendor, vendorStaysApart } from './vendor.js';

const ONE_FILE = {
  bundle: true,
  packages: 'external',
  platform: 'node',
  target: 'node20',
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  logLevel: 'warning',
};

/** Modules find the files beside them by their own address, which a bundle would otherwise replace with its own. */
const keepOwnUrl = {
  name: 'keep-own-url',
  setup({ onLoad }) {
    onLoad({ filter: /\.js$/ }, async ({ path }) => {
      const source = readFileSync(path, 'utf8');
      if (!source.includes('import.meta.url')) return { contents: source };
      const { code } = await transform(source, { define: { 'import.meta.url': '__ownUrl' } });
      const address = JSON.stringify(relative('dist/bin', path).replaceAll('\\', '/'));
      return { contents: `const __ownUrl = new URL(${address}, __bundleUrl).href;\n${code}` };
    });
  },
};

await Promise.all([
  build({
    ...ONE_FILE,
    entryPoints: {
      'bin/skillyard': 'src/transports/cli/bin.ts',
      'guest/main': 'src/guest/main.ts',
      'launcher/main': 'src/sandbox/launcher/main.ts',
      'supervisor/thread': 'src/sandbox/programs/thread/main.ts',
      'store/sqlite/thread': 'src/store/sqlite/thread.ts',
    },
  }),
  // As one CommonJS file, the command starts in about half the time that its few hundred modules take.
  build({
    ...ONE_FILE,
    entryPoints: { 'bin/program': 'dist/transports/cli/main.js' },
    outExtension: {},
    banner: {
      js: '(function (require, path) { "use strict"; const __bundleUrl = require("node:url").pathToFileURL(path);',
    },
    footer: { js: '})' },
    // A script that runs from a code cache cannot import.
    supported: { 'dynamic-import': false },
    plugins: [keepOwnUrl, vendorStaysApart],
    // Less to scan at each start. Names stay, for the stacks in logs.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    logOverride: { 'empty-import-meta': 'error' },
  }),
  buildVendor(),
  import('../console/build.js'),
]);

writeFileSync('dist/bin/program.js', asAscii(readFileSync('dist/bin/program.js', 'utf8')));

// The library needs only these names to open a yard, and loads the table when one is called.
const methodNames = JSON.stringify(OPERATIONS.flatMap(({ method }) => method ?? []));
writeFileSync('dist/transports/library/method-names.js', `export const METHOD_NAMES = ${methodNames};\n`);

for (const folder of ['authoring', 'guest', 'sandbox']) {
  cpSync(`src/${folder}/python`, `dist/${folder}/python`, {
    recursive: true,
    filter: (path) => !/\.ts$|__pycache__/.test(path),
  });
}

// Names the code that checks manifests and builds snapshots, so that nothing cached by other code is reused.
const hash = createHash('sha256').update(readFileSync('package.json'));
for (const folder of ['build', 'catalog', 'config', 'core', 'kinds', 'schema'].map((name) => `dist/${name}`)) {
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort()) {
    if (name.endsWith('.js')) hash.update(readFileSync(`${folder}/${name}`));
  }
}
writeFileSync('dist/build-id', hash.digest('hex').slice(0, 32));

// This runs the command, so it comes last.
writeCodeCache();

/** esbuild escapes strings, but not regular expressions. One other character would double the text's size in memory. */
function asAscii(code) {
  const raw = /String\.raw`[^`]*\P{ASCII}/u.exec(code);
  if (raw) throw new Error(`An escape would change this raw text. Write it in ASCII: ${raw[0]}`);
  return code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
