import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const SOURCE = fileURLToPath(new URL('src/', import.meta.url));
const BUILT = fileURLToPath(new URL('dist/', import.meta.url));

/**
 * Gives a test that imports `src/x.js` what `tsc` made of `src/x.ts`. No test file then transforms the source again,
 * and a class is the same one whether it came from the source or from the package's entry points.
 */
const compiledSource = {
  name: 'compiled-source',
  enforce: 'pre',
  resolveId(specifier, importer) {
    if (!importer || !specifier.startsWith('.')) return undefined;
    const path = resolve(dirname(importer), specifier);
    if (!path.startsWith(SOURCE)) return undefined;
    // `tsc` leaves the output of a deleted file behind.
    if (!existsSync(path.replace(/\.js$/, '.ts'))) throw new Error(`${importer} imports ${specifier}, which is gone.`);
    return BUILT + path.slice(SOURCE.length);
  },
};

export default defineConfig({
  plugins: [compiledSource],
  test: {
    include: ['test/**/*.test.js'],
    exclude: ['**/node_modules/**', 'test/cluster/**'],
    globalSetup: ['test/support/set-aside-certificates.js', 'test/support/prove-sandbox.js'],
    setupFiles: ['test/support/each-file.js'],
    isolate: false,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Much of a test's time is spent waiting on its processes.
    maxWorkers: 4,
    // Node loads the built code itself, as it does for users, and in far less time than it takes to transform it.
    server: { deps: { external: [/\/dist\//] } },
  },
});
