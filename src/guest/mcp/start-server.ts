import { readFileSync } from 'node:fs';
import { runMain, syncBuiltinESMExports } from 'node:module';
import { basename, join } from 'node:path';
import { PassThrough } from 'node:stream';
import type { PackageServer } from '../../core/mcp-tool.js';

/** Runs a package's program in this process, as its main module, on a stdin and a stdout of our own. */
export function startServer(
  root: string,
  server: PackageServer,
  onLine: (line: string) => void,
): { version: string; write: (line: string) => void } {
  const folder = join(root, 'node_modules', server.name);
  const { bin = {}, version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as {
    bin?: string | Record<string, string>;
    version: string;
  };
  const ownName = basename(server.name);
  const programs = typeof bin === 'string' ? { [ownName]: bin } : bin;
  const names = Object.keys(programs);
  const program =
    programs[server.command ?? (new Set(Object.values(programs)).size === 1 ? (names[0] as string) : ownName)];
  if (program === undefined) {
    const choice = names.length > 0 ? `Choose one of ${names.join(', ')} with "command".` : 'It is not a stdio server.';
    throw new Error(`${server.name} has no program to start by that name. ${choice}`);
  }

  const [stdin, stdout] = [new PassThrough(), new PassThrough()];
  let unfinished = '';
  // Not readline, which also ends a line at characters that JSON may hold.
  stdout.setEncoding('utf8').on('data', (text: string) => {
    const lines = text.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() as string;
    for (const line of lines) onLine(line);
  });
  for (const [name, value] of Object.entries({ stdin, stdout })) Object.defineProperty(process, name, { value });
  syncBuiltinESMExports();
  Object.assign(process.env, server.env);
  const main = join(folder, program);
  process.argv.splice(1, Infinity, main, ...server.args);
  runMain(main);
  return { version, write: (line) => void stdin.write(`${line}\n`) };
}
