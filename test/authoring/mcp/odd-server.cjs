// A stdio MCP server that lists the pages in the JSON of PAGES, or one tool, and tells how it was started.
const { readFileSync, writeFileSync } = require('node:fs');
const { greeting } = require('./greeting.cjs');

const pages = process.env.PAGES ? readFileSync(process.env.PAGES, 'utf8').split('\n') : ['{"tools":[{"name":"tell"}]}'];
const reply = (id, result) => console.log(`{"jsonrpc":"2.0","id":${id},"result":${result}}`);
process.stdout.write('Starting... ');
require('node:readline')
  .createInterface({ input: process.stdin })
  .on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    if (method === 'initialize') reply(id, '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}');
    if (method === 'tools/list') reply(id, pages[params.cursor ?? 0]);
    if (method !== 'tools/call') return;
    if (process.env.NOTES_DIR) writeFileSync(`${process.env.NOTES_DIR}/note`, greeting);
    // Reversed, since secrets are masked in results.
    const told = JSON.stringify([...process.argv.slice(2), process.env.API_KEY])
      .split('')
      .toReversed()
      .join('');
    reply(id, JSON.stringify({ content: [{ type: 'text', text: told }] }));
  });
