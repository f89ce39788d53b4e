import { HANDSHAKE, stdioEcho } from './mcp.js';
import { timed } from './measure.js';
import { peakResidentMb } from './proc.js';

/** Starts an MCP server on stdio, makes one call, and stops it. */
export async function startToFirstResult(bench, args, tool) {
  let started;
  const ms = await timed(async () => {
    started = bench.start(args);
    const echo = await stdioEcho(started, { revision: HANDSHAKE, tool });
    await echo();
  });
  const peakMb = peakResidentMb(started.child.pid);
  await started.stop();
  return { ms, peakMb };
}
