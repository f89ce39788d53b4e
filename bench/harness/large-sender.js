// Sends large inputs from a process of its own, so that making and reading them delays no measured call.
import { request } from 'node:http';

const BYTES = 15_000_000;
const SHAPES = {
  'one string': () => ({ text: ''.padEnd(BYTES, 'A line of a long document. ') }),
  'many rows': () => {
    const row = (index) => ({
      id: 100_000 + index,
      name: `customer ${100_000 + index}`,
      active: true,
      tags: ['a', 'b'],
    });
    return { rows: Array.from({ length: BYTES / (JSON.stringify(row(0)).length + 1) }, (_, index) => row(index)) };
  },
};

const { url, headers, shape, count } = JSON.parse(process.argv[2]);
const body = Buffer.from(JSON.stringify({ input: SHAPES[shape]() }));
const send = () =>
  new Promise((resolve, reject) => {
    const onResponse = (response) => response.resume().on('end', () => resolve(response.statusCode));
    request(url, { method: 'POST', headers }, onResponse).on('error', reject).end(body);
  });

console.log('sending');
console.log(JSON.stringify(await Promise.all(Array.from({ length: count }, send))));
process.exit();
