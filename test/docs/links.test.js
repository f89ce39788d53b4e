import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/project.js';
import { PAGES, pageAt, readPage } from './pages.js';

function deadLinks({ path, links }) {
  return links.filter((link) => {
    if (/^\w+:/.test(link)) return false;
    const [file, anchor] = decodeURIComponent(link).split('#');
    const target = file === '' ? path : join(dirname(path), file);
    return anchor === undefined ? !existsSync(join(ROOT, target)) : !pageAt(target)?.anchors.includes(anchor);
  });
}

function pagesLinkedFrom(path) {
  return pageAt(path)
    .links.map((link) => join(dirname(path), link.split('#')[0]))
    .filter(pageAt);
}

test('every relative link and anchor resolves', () => {
  expect(PAGES.flatMap((page) => deadLinks(page).map((link) => `${page.path}: ${link}`))).toEqual([]);
});

test('a missing page or heading is noticed', () => {
  const page = readPage(
    'docs/new.md',
    '[a](topics/mcp.md) [b](mcq.md) [c](topics/mcp.md#calls) [d](topics/mcp.md#cals)',
  );
  expect(deadLinks(page)).toEqual(['mcq.md', 'topics/mcp.md#cals']);
});

test.each(['README.md', 'README.zh-CN.md'])('%s, or a page that it links, links every page of the manual', (path) => {
  const direct = pagesLinkedFrom(path);
  // Neither README may lean on the other.
  const linked = [...direct, ...direct.filter((page) => !page.startsWith('README')).flatMap(pagesLinkedFrom)];
  const manual = PAGES.map((page) => page.path).filter((page) => page.startsWith('docs/'));
  expect(manual.filter((page) => !linked.includes(page))).toEqual([]);
});
