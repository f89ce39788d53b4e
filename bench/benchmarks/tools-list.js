import { strictEqual } from 'node:assert';
import { compareDoors, MCP_HTTP, MCP_STDIO } from '../harness/doors.js';
import { listeningUrl } from '../harness/http.js';
import { httpSession, stdioSession } from '../harness/mcp.js';
import { compareTrials, timed } from '../harness/measure.js';
import { peer } from '../harness/peers.js';
import { settings, skill, skillIds } from '../harness/skills.js';
import { CLI, startServer } from '../harness/skillyard.js';
import { FUNCTIONS } from '../work/functions.js';

const PARTS = { small: 10, large: 1000 };

/** One client lists all tools, again and again, and then as the first thing after a start. */
export default async function toolsList(bench) {
  for (const [, count] of bench.chosen(PARTS)) {
    const manifestOf = (id) => ({ description: `Does the work "${id}".`, input_schema: FUNCTIONS.relay.input });
    const skills = skillIds(count).map((id) => skill(id, { manifest: manifestOf(id) }));
    const dir = bench.project(settings({ mcp: { tools: 'all' } }), ...skills);
    const startOurs = () => bench.start([CLI, 'mcp', '--dir', dir]);
    const startFastmcp = (transport = 'stdio') => bench.start([peer('fastmcp'), transport], { TOOLS: String(count) });
    const list = async (request) => {
      const { tools } = await request('tools/list', {});
      strictEqual(tools.filter(({ inputSchema }) => inputSchema.properties?.city).length, count);
    };

    const listers = async (server, started) =>
      [
        [MCP_HTTP, (await httpSession(bench, server))()],
        [MCP_STDIO, await stdioSession(started)],
      ].map(([door, request]) => ({ door, name: 'fastmcp', callers: [() => list(request)] }));
    const ours = await listers(await startServer(bench, dir), startOurs());
    const theirs = await listers({ url: await listeningUrl(startFastmcp('http')) }, startFastmcp());
    await compareDoors(bench, `lists of ${count} tools`, ours, theirs);

    const firstList = (start) => async () => {
      const started = start();
      return timed(async () => list(await stdioSession(started))).finally(started.stop);
    };
    const [value, fastmcp] = await compareTrials([firstList(startOurs), firstList(startFastmcp)], bench.size(3, 1));
    const what = `start to the first list of ${count} tools, ${MCP_STDIO}`;
    bench.report({ what, value, unit: 'ms', peer: { name: 'fastmcp', value: fastmcp } });
  }
}
