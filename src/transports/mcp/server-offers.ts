import { isSpecType, ProtocolError, type Server, type ServerContext } from '@modelcontextprotocol/server';
import { Cancellation } from '../../core/cancellation.js';
import { asSkillError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import type { Visitor } from '../../kinds/mcp/offers.js';
import { INVALID_PARAMS, type RequestId } from './protocol.js';
import { bytesOf, MAX_RESULT_BYTES, pageOf } from './reply-size.js';
import type { Scope } from './scope.js';

/** A strict client refuses a whole list over one malformed entry. */
const LISTS = [
  ['prompts/list', 'prompts', isSpecType.Prompt],
  ['resources/list', 'resources', isSpecType.Resource],
  ['resources/templates/list', 'resourceTemplates', isSpecType.ResourceTemplate],
] as const;

/** Adds the prompts and resources of the imported servers that the caller may use. */
export function offerServers(
  server: Server,
  { runtime, caller }: Scope,
  cancellationOf: (id: RequestId) => Cancellation | undefined,
): void {
  const { servers } = runtime;
  const visitorOf = ({ mcpReq }: ServerContext): Visitor => ({
    caller,
    cancellation: cancellationOf(mcpReq.id) ?? new Cancellation(),
  });
  server.setRequestHandler('prompts/list', () => ({ prompts: [] }));
  for (const [method, key, isValid] of LISTS) {
    server.use(method, async (request, context, next) => {
      const own = (await next(request, context)) as Record<typeof key, unknown[]>;
      const open = servers.openTo(caller);
      if (open.length === 0 || request.params?.cursor !== undefined) return own;
      const entries = await (await servers.offers()).list(open, visitorOf(context), key);
      return { ...own, [key]: pageOf([...own[key], ...entries.filter((entry) => isValid(entry))]) };
    });
  }
  server.setRequestHandler('prompts/get', async ({ params }, context) => {
    const offers = await servers.offers();
    const found = await fitted(
      offers.getPrompt(servers.openTo(caller), visitorOf(context), params.name, params.arguments),
    );
    if (!found) throw new ProtocolError(INVALID_PARAMS, `There is no prompt ${JSON.stringify(params.name)}.`);
    return found as { messages: [] };
  });
  server.use('resources/read', async (request, context, next) => {
    const [uri, open] = [request.params?.uri, servers.openTo(caller)];
    if (typeof uri !== 'string' || open.length === 0) return next(request, context);
    return (
      (await fitted((await servers.offers()).readResource(open, visitorOf(context), uri))) ?? next(request, context)
    );
  });
}

async function fitted(asking: Promise<JsonObject | undefined>): Promise<JsonObject | undefined> {
  const result = await asking.catch((thrown: unknown) => {
    const { code, message } = asSkillError(thrown);
    throw new ProtocolError(INVALID_PARAMS, `${code}: ${message}`);
  });
  if (result && bytesOf(result) > MAX_RESULT_BYTES)
    throw new ProtocolError(INVALID_PARAMS, `TOO_LARGE: One message carries at most ${MAX_RESULT_BYTES} bytes.`);
  return result;
}
