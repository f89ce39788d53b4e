import { setTimeout as delay } from 'node:timers/promises';
import { runProgram } from './program.js';

/** An MCP client may never read our stderr, and that must not keep us alive. */
const STDERR_FLUSH_MS = 5000;

let outputLost = false;
process.stderr.on('error', () => {});
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` that has seen enough is no failure.
  if (error.code === 'EPIPE' || outputLost) return;
  outputLost = true;
  process.stderr.write(`error: The output could not be written: ${error.message}\n`);
});

void runProgram(process.argv.slice(2)).then(async (status) => {
  await flushed(process.stdout);
  await Promise.race([flushed(process.stderr), delay(STDERR_FLUSH_MS)]);
  process.exit(outputLost ? 1 : status);
});

/** Writes to a pipe are asynchronous, and `process.exit` drops what is still queued. */
function flushed(stream: NodeJS.WriteStream): Promise<void> {
  return new Promise((resolve) => stream.write('', () => setImmediate(resolve)));
}
