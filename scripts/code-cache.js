// V8 compiles a function when it is first called. So the command's code cache is written after the command has run, and
// holds the functions that a start needs. With arguments, this file is one such run.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cachePathOf, compileBundle } from '../dist/transports/cli/code-cache.js';

const SELF = fileURLToPath(import.meta.url);
const BUNDLE = resolve('dist/bin/program.js');
const RUN_TIMEOUT_MS = 30_000;

const MANIFEST = `id: echo
description: Repeats its input.
input_schema: { type: object, properties: { text: { type: string } } }
`;
const CLIENT = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'build', version: '1' } };
const MCP_LINES = [
  { method: 'initialize', params: CLIENT },
  { method: 'tools/list' },
  { method: 'tools/call', params: { name: 'echo', arguments: { text: 'hello' } } },
].map((request, id) => `${JSON.stringify({ jsonrpc: '2.0', id, ...request })}\n`);

/** Where a run fails, as it does on a machine with no sandbox, the cache only holds fewer functions. */
export function writeCodeCache() {
  for (const name of readdirSync('dist/bin')) if (name.endsWith('.cache')) rmSync(`dist/bin/${name}`);
  const dir = mkdtempSync(join(tmpdir(), 'skillyard-build-'));
  const run = (args, input) =>
    spawnSync(process.execPath, [SELF, ...args, '--dir', dir], { input, env: {}, timeout: RUN_TIMEOUT_MS });
  try {
    mkdirSync(join(dir, 'skills/echo'), { recursive: true });
    writeFileSync(join(dir, 'skills/echo/skill.yaml'), MANIFEST);
    writeFileSync(join(dir, 'skills/echo/index.js'), 'export default (input) => input;\n');
    run(['mcp'], MCP_LINES.join(''));
    run(['run', 'echo', '--text', 'hello']);
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

if (process.argv[1] === SELF) {
  // It starts from the cache of the run before, and so adds to that.
  const script = compileBundle(BUNDLE);
  process.on('exit', () => writeFileSync(cachePathOf(BUNDLE), script.createCachedData()));
  script.runInThisContext()(createRequire(BUNDLE), BUNDLE);
}
