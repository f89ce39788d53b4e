// A stdio MCP server with no dependencies, for the tests to publish.
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const text = (value) => ({ type: 'text', text: value });
const TOOLS = {
  whoAmI: () => {
    const data = { pid: process.pid, args: process.argv.slice(2), keyLength: process.env.KEY.length };
    return { content: [text(JSON.stringify(data))], structuredContent: data };
  },
  picture: () => ({
    content: [text(`key ${process.env.KEY}`), { type: 'image', mimeType: 'image/png', data: 'AQID' }],
  }),
  fail: () => ({ isError: true, content: [text('out of stock')] }),
  wait: ({ progressToken }) => void send({ method: 'notifications/progress', params: { progressToken, progress: 1 } }),
};
const tools = Object.keys(TOOLS).map((name) => ({
  name,
  inputSchema: { type: 'object' },
  annotations: { readOnlyHint: true },
}));

if (require.main === module && process.env.KEY) {
  require('node:readline')
    .createInterface({ input: process.stdin })
    .on('line', (line) => {
      const { id, method, params } = JSON.parse(line);
      let result;
      if (method === 'initialize') result = { protocolVersion: params.protocolVersion, capabilities: { tools: {} } };
      if (method === 'tools/list')
        result = params.cursor ? { tools: tools.slice(2) } : { tools: tools.slice(0, 2), nextCursor: 'more' };
      if (method === 'tools/call') result = TOOLS[params.name](params._meta);
      if (method === 'notifications/cancelled') console.error('told to stop');
      if (result) send({ id, result });
    });
}
