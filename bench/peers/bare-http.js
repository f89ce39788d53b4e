// Not an MCP server: it checks nothing and runs nothing, to show the most that node:http can answer.
import { createServer } from 'node:http';

const server = createServer((request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const { id, params } = JSON.parse(Buffer.concat(chunks).toString());
    const content = [{ type: 'text', text: JSON.stringify(params.arguments) }];
    const body = JSON.stringify({ jsonrpc: '2.0', id, result: { content } });
    response.writeHead(200, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) });
    response.end(body);
  });
});
server.listen(0, '127.0.0.1', () => console.log(`listening on http://127.0.0.1:${server.address().port}`));
