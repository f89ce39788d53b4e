import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/project.js';
import { pageAt } from './pages.js';

const SOURCE = readdirSync(join(ROOT, 'src'), { recursive: true })
  .filter((name) => /\.(ts|py)$/.test(name))
  .map((name) =>
    readFileSync(join(ROOT, 'src', name), 'utf8')
      .replace(/['`] \+\s+['`]/g, '')
      .replaceAll('\\', ''),
  );

/** In a heading, `…` stands for what varies. */
function isInSource(heading) {
  const pieces = heading.split('…').map((piece) => piece.replaceAll('`', '').trim());
  return SOURCE.some((text) => pieces.every((piece) => text.includes(piece)));
}

test('each entry is headed by the text of a real error', () => {
  const headings = pageAt('docs/troubleshooting.md').text.match(/(?<=^### ).*/gm);
  expect(headings.length).toBeGreaterThan(30);
  expect(headings.filter((heading) => !isInSource(heading))).toEqual([]);
});

test('a heading that no error has is noticed', () => {
  expect(isInSource('exports no … to sprint')).toBe(false);
});
