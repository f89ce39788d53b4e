import { SkillError } from '../../core/errors.js';
import { isObject, type Json } from '../../core/json.js';
import { nestsDeeper } from '../../schema/values.js';
import { type Connection, METHOD_NOT_FOUND, RpcError } from './connection.js';

const MAX_TOOLS = 1000;
/** Below the limit on outputs, which one tool would otherwise break for the whole list. */
const MAX_DEPTH = 100;

/** The server's version, and its tools as it lists them. One that nests too deeply is cut down to `{ name, tooDeep }`. */
export async function listServer(
  connection: Connection,
  signal: AbortSignal,
): Promise<{ version: string; tools: Json[] }> {
  const listing = { version: connection.server.version ?? '', tools: [] as Json[] };
  const cursors = new Set<Json>();
  for (let params = {}; ; ) {
    const page = await connection.request('tools/list', JSON.stringify(params), { signal }).catch((error: unknown) => {
      if (error instanceof RpcError && error.code === METHOD_NOT_FOUND) return { tools: [], nextCursor: null };
      throw error;
    });
    const { tools, nextCursor: cursor } = page;
    if (!Array.isArray(tools)) throw new SkillError('INVALID_OUTPUT', "The server's list of tools is malformed.");
    if (listing.tools.length + tools.length > MAX_TOOLS || cursors.size > MAX_TOOLS)
      throw new SkillError('TOO_LARGE', `The server lists more than ${MAX_TOOLS} tools, or its list never ends.`);
    listing.tools.push(...tools.map((tool) => (nestsDeeper(tool, MAX_DEPTH) ? stubOf(tool) : tool)));
    // A cursor that came before would lead round the same pages for ever.
    if (!cursor || cursors.has(cursor)) return listing;
    cursors.add(cursor);
    params = { cursor };
  }
}

function stubOf(tool: Json): Json {
  return { name: isObject(tool) && typeof tool.name === 'string' ? tool.name : null, tooDeep: true };
}
