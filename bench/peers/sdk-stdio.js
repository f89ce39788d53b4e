import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { createEchoServer } from './sdk-server.js';

serveStdio(createEchoServer);
