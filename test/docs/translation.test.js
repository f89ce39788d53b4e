import { expect, test } from 'vitest';
import { pageAt } from './pages.js';

const [english, chinese] = ['README.md', 'README.zh-CN.md'].map(pageAt);

/** In any order, since the two languages build a sentence differently. */
const figuresOf = ({ text }) => text.match(/\d+(?:[.,]\d+)*/g).sort();

test('the two READMEs have the same samples', () => {
  expect(chinese.samples).toEqual(english.samples);
});

test('the two READMEs have the same figures', () => {
  expect(figuresOf(chinese)).toEqual(figuresOf(english));
});
