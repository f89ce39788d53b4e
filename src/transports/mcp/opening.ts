import { listTools, needsLegacyWrapper } from './list-tools.js';
import { reuseToolTexts } from './message-json.js';
import type { PlainRequest } from './plain-request.js';
import { answer, capabilitiesOf, MODERN_REVISION, SERVER_INFO } from './protocol.js';
import type { Scope } from './scope.js';

const EXTENSIONS = { 'io.modelcontextprotocol/skills': { directoryRead: true } };
const UNCACHED = { ttlMs: 0, cacheScope: 'private' };

/**
 * Answers what a client asks before its first call, since loading the SDK would double the wait for that call.
 * Gives nothing where the SDK has work to do.
 */
export function answerOpening(scope: Scope, { id, method, params, era }: PlainRequest): object | undefined {
  const capabilities = { ...capabilitiesOf(scope), extensions: EXTENSIONS };
  if (method === 'initialize') {
    const { protocolVersion } = params;
    return answer(id, era, { protocolVersion, capabilities, serverInfo: SERVER_INFO });
  }
  if (method === 'server/discover') {
    return answer(id, era, { supportedVersions: [MODERN_REVISION], capabilities, ...UNCACHED });
  }
  if (scope.runtime.skills.whenRead()) return undefined;
  const list = listTools(scope);
  reuseToolTexts(list.tools);
  if (era === 'modern') return answer(id, era, { ...list, ...UNCACHED });
  return list.tools.some(({ outputSchema }) => needsLegacyWrapper(outputSchema)) ? undefined : answer(id, era, list);
}
