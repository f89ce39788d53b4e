import { isObject } from '../../core/json.js';
import {
  CLIENT_CAPABILITIES,
  type Era,
  isRequestId,
  LEGACY_REVISIONS,
  MODERN_REVISION,
  type RequestId,
} from './protocol.js';

type Fields = Record<string, unknown>;

/** A request that the SDK would certainly accept, and that can therefore be answered without it. */
export interface PlainRequest {
  id: RequestId;
  method: string;
  params: Fields;
  era: Era;
}

const RESERVED = 'io.modelcontextprotocol/';
const REVISION = `${RESERVED}protocolVersion`;
const CLIENT_INFO = `${RESERVED}clientInfo`;
const ENVELOPE = [REVISION, CLIENT_INFO, CLIENT_CAPABILITIES];

const PLAIN_PARAMS = new Map<unknown, (params: Fields, era: Era) => boolean>([
  [
    'tools/call',
    (params) =>
      hasOnly(params, ['name', 'arguments', '_meta']) && isText(params.name) && optional(params.arguments, isObject),
  ],
  ['tools/list', (params) => hasOnly(params, ['_meta'])],
  ['server/discover', (params, era) => era === 'modern' && hasOnly(params, ['_meta'])],
  [
    'initialize',
    (params, era) =>
      era === 'legacy' &&
      hasOnly(params, ['protocolVersion', 'capabilities', 'clientInfo']) &&
      LEGACY_REVISIONS.includes(params.protocolVersion) &&
      isCapabilities(params.capabilities) &&
      isClientInfo(params.clientInfo),
  ],
]);

/** Returns undefined if in any doubt, since rejecting a request is left to the SDK. */
export function readPlainRequest(message: unknown): PlainRequest | undefined {
  if (!isObject(message) || !hasOnly(message, ['jsonrpc', 'id', 'method', 'params'])) return undefined;
  const { jsonrpc, id, method, params = {} } = message;
  if (jsonrpc !== '2.0' || !isRequestId(id) || !isText(method) || !isObject(params)) return undefined;
  const era = params._meta === undefined ? 'legacy' : eraOf(params._meta);
  return era && PLAIN_PARAMS.get(method)?.(params, era) ? { id, method, params, era } : undefined;
}

/** The id of the request that a `notifications/cancelled` names. */
export function cancelledId(message: unknown): RequestId | undefined {
  if (!isObject(message) || message.method !== 'notifications/cancelled' || 'id' in message) return undefined;
  return isObject(message.params) && isRequestId(message.params.requestId) ? message.params.requestId : undefined;
}

/** The id of any message that expects an answer, well formed or not. */
export function requestIdOf(message: unknown): RequestId | undefined {
  return isObject(message) && 'method' in message && isRequestId(message.id) ? message.id : undefined;
}

function eraOf(meta: unknown): Era | undefined {
  if (!isObject(meta) || !optional(meta.progressToken, isRequestId)) return undefined;
  const modern = meta[REVISION] === MODERN_REVISION;
  for (const key in meta) {
    if (key.startsWith(RESERVED) && !(modern && ENVELOPE.includes(key))) return undefined;
  }
  if (!modern) return 'legacy';
  return isCapabilities(meta[CLIENT_CAPABILITIES]) && optional(meta[CLIENT_INFO], isClientInfo) ? 'modern' : undefined;
}

function isCapabilities(value: unknown): boolean {
  return (
    isObject(value) &&
    value.tasks === undefined &&
    optional(value.experimental, holdsObjects) &&
    optional(value.extensions, holdsObjects) &&
    optional(value.sampling, holdsObjects) &&
    optional(value.elicitation, (modes) => holdsObjects(modes) && optional(modes.form?.applyDefaults, isBoolean)) &&
    optional(value.roots, (roots) => isObject(roots) && optional(roots.listChanged, isBoolean))
  );
}

function isClientInfo(value: unknown): boolean {
  return (
    isObject(value) &&
    isText(value.name) &&
    isText(value.version) &&
    optional(value.title, isText) &&
    optional(value.description, isText) &&
    optional(value.websiteUrl, isText) &&
    optional(value.icons, (icons) => Array.isArray(icons) && icons.every(isIcon))
  );
}

function isIcon(value: unknown): boolean {
  return (
    isObject(value) &&
    isText(value.src) &&
    optional(value.mimeType, isText) &&
    optional(value.sizes, (sizes) => Array.isArray(sizes) && sizes.every(isText)) &&
    optional(value.theme, (theme) => theme === 'light' || theme === 'dark')
  );
}

function hasOnly(fields: Fields, keys: readonly string[]): boolean {
  for (const key in fields) if (!keys.includes(key)) return false;
  return true;
}

function holdsObjects(value: unknown): value is Record<string, Fields> {
  return isObject(value) && Object.values(value).every(isObject);
}

function optional(value: unknown, check: (value: unknown) => boolean): boolean {
  return value === undefined || check(value);
}

function isText(value: unknown): value is string {
  return typeof value === 'string';
}

function isBoolean(value: unknown): boolean {
  return typeof value === 'boolean';
}
