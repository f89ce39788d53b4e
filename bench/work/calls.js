// For each of the functions: the input of the call with a given number, and the check on the text of its result.
import { strictEqual } from 'node:assert';
import { echoWork } from '../harness/mcp.js';

export const download = (count) => ({
  tool: 'download',
  input: (_, api) => ({ url: `${api}/bytes?count=${count}` }),
  check: (text) => strictEqual(JSON.parse(text).bytes, count),
});
export const wrapper = (ms) => ({
  tool: 'wrapper',
  input: (id, api) => ({ url: `${api}/weather?ms=${ms}`, city: `City ${id}` }),
  check(text, { city }, user) {
    const output = JSON.parse(text);
    strictEqual(`${output.city} ${output.user} ${output.warmest}`, `${city} ${user} 26`);
  },
});
export const group = (count) => ({
  tool: 'group',
  input: (seed) => ({ rows: count, seed }),
  check: (text) =>
    strictEqual(
      JSON.parse(text).reduce((sum, { sales }) => sum + sales, 0),
      count,
    ),
});
export const rows = (count) => ({
  tool: 'rows',
  input: (first) => ({ rows: count, first }),
  check: (text, { first }) => strictEqual(JSON.parse(text).rows.at(-1).id, first + count - 1),
});
export const echo = { tool: 'echo', ...echoWork() };

/** The API tells whose key it got, which each reply is checked against. */
export function keyOf(name) {
  return `${name}.key-value`;
}
