import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const outdir = here('../dist/console');

await build({
  entryPoints: [
    { in: here('src/main.tsx'), out: 'app' },
    { in: here('styles/index.css'), out: 'app' },
  ],
  outdir,
  bundle: true,
  minify: true,
  charset: 'utf8',
  target: ['chrome123', 'firefox120', 'safari17.5'],
  banner: { js: '/*! Includes Preact and marked, both under the MIT licence: see licenses.txt. */' },
  logLevel: 'warning',
});
cpSync(here('static'), outdir, { recursive: true });
writeFileSync(`${outdir}/licenses.txt`, ['preact', 'marked'].map(licenseOf).join('\n\n'));

function licenseOf(name) {
  return `${name}\n\n${readFileSync(here(`../node_modules/${name}/LICENSE`), 'utf8')}`;
}
