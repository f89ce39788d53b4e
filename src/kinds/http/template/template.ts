import type { Json } from '../../../core/json.js';

export const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS', 'QUERY'] as const;
/** Those of WebDAV and of caches. */
export const RARE_METHODS =
  'COPY LINK LOCK MERGE MKCOL MOVE PROPFIND PROPPATCH PURGE REPORT SEARCH UNLINK UNLOCK'.split(' ');

/** The styles that each place takes, its default first. */
export const STYLES = {
  path: ['simple', 'label', 'matrix', 'json'],
  query: ['form', 'spaceDelimited', 'pipeDelimited', 'tabDelimited', 'deepObject', 'json'],
  headers: ['simple', 'json'],
  cookies: ['form', 'cookie', 'json'],
} as const;

export const BODY_KINDS = ['json', 'form', 'multipart', 'body'] as const;

export type Place = keyof typeof STYLES;
export type Style = (typeof STYLES)[Place][number];

export interface Styling {
  style: Style;
  explode: boolean;
  allowReserved?: true;
}

export interface Parameter extends Styling {
  name: string;
  value: Json;
}

/** The `http` key of a manifest, after its checks. Values still hold their `${…}`. */
export interface HttpTemplate {
  method: string;
  /** The URL up to its path. It cannot refer to the input. */
  base: string;
  /** Each is a run of fixed text and values. */
  segments: (string | Parameter)[][];
  /** The query that the URL itself holds, without its `?`. */
  search: string;
  query: Parameter[];
  headers: Parameter[];
  cookies: Parameter[];
  basicAuth?: string;
  oauth?: { token_url: string; client_id: string; client_secret: string; scope?: string | undefined };
  body?: { kind: (typeof BODY_KINDS)[number]; value: Json };
  encoding: (Styling & { name: string; contentType?: string })[];
  reply: 'auto' | 'json' | 'text' | 'file';
  output?: Json;
  /** `output_schema` describes the reply, and does not bind it. */
  looseOutput?: true;
}

export function isReading(method: string): boolean {
  return method === 'GET' || method === 'HEAD';
}

/** A header that frames the message or governs the connection, which no skill may set. */
export function isOwnHeader(name: string): boolean {
  return /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|proxy-.*)$/i.test(
    name,
  );
}
