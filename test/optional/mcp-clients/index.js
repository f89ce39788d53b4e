// Imported from here, these are the ES modules that a user's program gets.
export { MultiServerMCPClient } from '@langchain/mcp-adapters';
export { Client } from '@modelcontextprotocol/sdk/client/index.js';
export { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
export { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
