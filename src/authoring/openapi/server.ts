import { isIP } from 'node:net';
import { canonicalHost, formatHost } from '../../config/host-pattern.js';
import { SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import { addressKind } from '../../egress/address-kind.js';
import { parseBase } from '../../kinds/http/template/url.js';
import { listOf } from '../../schema/keywords.js';
import { type ApiDocument, asText, objectAt } from './document.js';
import type { Operation } from './operations.js';

export interface Address {
  url: string;
  host: string;
}

export interface Server extends Address {
  /** The URL as the document has it. */
  written: string;
}

/** Where an operation is sent, and the entry of `allowed_hosts` for that. Throws `SkillError` where that is unknown. */
export function serverOf(document: ApiDocument, operation: Operation, given: URL | undefined): Server {
  const written = writtenUrl(document, operation);
  const url = given ? new URL(given) : parseBase(written);
  if (typeof url === 'string')
    throw needsBaseUrl(written ? `The document's server ${url}` : 'The document names no server');
  // The written host may hold placeholders, so it is cut off, not parsed.
  const path = written.replace(/^[^/]*\/\/[^/]*/, '').replace(/[?#].*/s, '');
  if (given?.pathname === '/' && /^\/[^{}]*$/.test(path)) url.pathname = path;
  return { ...addressOf(url, given !== undefined), written };
}

/** A token endpoint on the document's own server moves with `--base-url`. */
export function tokenServerOf(tokenUrl: string, server: Server): Address {
  const own = URL.parse(server.written) !== null && new URL(server.written).origin;
  const stated = new URL(tokenUrl, `${server.url}/`);
  const { origin } = new URL(server.url);
  const url = parseBase(stated.origin === own ? origin + stated.pathname + stated.search : stated.href);
  if (typeof url === 'string') throw new Error(`The document's tokenUrl ${url}.`);
  return { ...addressOf(url, url.origin === origin), url: url.href };
}

function addressOf(url: URL, given: boolean): Address {
  const host = canonicalHost(url.hostname);
  if (host === undefined) throw needsBaseUrl('The server has no valid host');
  if (!given && isIP(host) && addressKind(host) === 'restricted') {
    throw needsBaseUrl(`The document's server, ${host}, is a link-local or reserved address`);
  }
  return { url: url.href.replace(/\/$/, ''), host: formatHost(host, url.port ? Number(url.port) : undefined) };
}

function writtenUrl({ root, version }: ApiDocument, { spec, item }: Operation): string {
  if (version === '2.0') {
    const schemes = listOf<Json>(spec.schemes ?? root.schemes);
    const scheme = schemes.includes('http') && !schemes.includes('https') ? 'http' : 'https';
    return `${asText(root.host) && `${scheme}://${asText(root.host)}`}${asText(root.basePath).replace(/^(?=[^/])/, '/')}`;
  }
  const [server] = [spec, item, root].flatMap(({ servers }) => listOf<Json>(servers));
  const { url, variables } = objectAt(server);
  return asText(url)
    .replace(/\{([^{}]+)\}/g, (hole, name: string) => asText(objectAt(objectAt(variables)[name]).default ?? hole))
    .replace(/^\/\//, 'https://');
}

function needsBaseUrl(reason: string): SkillError {
  return new SkillError('INVALID_INPUT', `${reason}. Give the API's address with --base-url.`);
}
