import type { ErrorBody } from '../../src/core/errors.js';
import type { CallResult } from '../../src/core/result.js';
import type { StreamLine } from '../../src/transports/http/console/wire.js';
import { t } from './words.js';

const TOKEN_KEY = 'skillyard.token';

/** Fired on the window when the server stops accepting the token. */
export const TOKEN_REFUSED = 'skillyard:token-refused';

export class ApiError extends Error {
  constructor(
    message: string,
    readonly code?: ErrorBody['code'],
    readonly details: ErrorBody['details'] = {},
  ) {
    super(message);
  }
}

/** A request to change something got no answer, so the change may have been made. */
export class LostReply extends ApiError {
  constructor(message = t('No reply came, so this may or may not have happened. Check before you try again.')) {
    super(message);
  }
}

export function keepToken(token: string | undefined): void {
  if (token === undefined) sessionStorage.removeItem(TOKEN_KEY);
  else sessionStorage.setItem(TOKEN_KEY, token);
}

/** A tag that encodes each value as one part of a path or query. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: parts }, ...values.map((value) => encodeURIComponent(value)));
}

/** Leaves out what is empty. */
export function withQuery(target: string, query: Record<string, string | number | undefined>): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  return given.length === 0 ? target : `${target}?${new URLSearchParams(given as [string, string][]).toString()}`;
}

export async function get<Answer>(target: string, signal?: AbortSignal): Promise<Answer> {
  return read(await send(target, { signal }));
}

/** A file goes as its own bytes, and anything else as JSON. */
export async function post<Answer>(target: string, body: object = {}): Promise<Answer> {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  return read(await send(target, { method: 'POST', body: sent }), 'change');
}

export async function remove(target: string): Promise<void> {
  await read(await send(target, { method: 'DELETE' }), 'change');
}

export async function describeFile(ref: string): Promise<{ name: string; bytes: number }> {
  const { status, ok, headers } = await send(path`v1/files/${ref}`, { method: 'HEAD' });
  if (!ok) throw new ApiError(String(status), status === 404 ? 'NOT_FOUND' : undefined);
  return { name: fileNameIn(headers), bytes: Number(headers.get('content-length')) };
}

/** It is given no media type of its own, so that the browser can save it but never run it as a page of this server. */
export async function readFile(ref: string): Promise<File> {
  const response = await send(path`v1/files/${ref}`, {});
  if (!response.ok) return read(response);
  return new File([await response.blob()], fileNameIn(response.headers), { type: 'application/octet-stream' });
}

/** Calls a skill, and hands over each batch of lines as it arrives. */
export async function stream(
  ref: string,
  { input, key }: { input: unknown; key?: string },
  signal: AbortSignal,
  onLines: (lines: StreamLine[]) => void,
): Promise<CallResult> {
  const body = JSON.stringify({ input });
  const headers = key === undefined ? undefined : { 'idempotency-key': key };
  const response = await send(path`v1/skills/${ref}/stream`, { method: 'POST', body, headers, signal });
  if (!response.ok || !response.body) {
    const failure = (await response
      .clone()
      .json()
      .catch(() => undefined)) as CallResult | undefined;
    return failure?.call_id ? failure : read(response, 'change');
  }
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (;;) {
    const { value } = await reader.read().catch(() => ({ value: undefined }));
    if (value === undefined)
      throw new LostReply(t('The connection ended before the result. The call may have run: look under Calls.'));
    const texts = value.split('\n');
    texts[0] = rest + texts[0];
    rest = texts.pop() ?? '';
    const lines = texts.map((text) => JSON.parse(text) as StreamLine);
    onLines(lines);
    const last = lines.at(-1);
    if (last && 'result' in last) return last.result;
  }
}

/** Targets are relative, so the console also works under a proxy's path prefix. */
async function send(target: string, init: RequestInit): Promise<Response> {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const headers = new Headers(init.headers);
  if (typeof init.body === 'string') headers.set('content-type', 'application/json');
  if (token !== null) headers.set('authorization', `Bearer ${token}`);
  const response = await fetch(target, { ...init, headers }).catch(() => {
    if (init.method && init.method !== 'HEAD') throw new LostReply();
    throw new ApiError(t('The server does not answer. Check that it is running.'));
  });
  if (response.status === 401 && token !== null && token === sessionStorage.getItem(TOKEN_KEY)) {
    keepToken(undefined);
    dispatchEvent(new Event(TOKEN_REFUSED));
  }
  return response;
}

function fileNameIn(headers: Headers): string {
  return decodeURIComponent(headers.get('content-disposition')?.split("filename*=UTF-8''")[1] ?? 'file');
}

async function read<Answer>(response: Response, purpose?: 'change'): Promise<Answer> {
  const body = (await response.json().catch(() => undefined)) as { error?: ErrorBody } | undefined;
  if (response.ok && body) return body as Answer;
  // A body that broke off, or a proxy's own error page, says nothing of what the server did.
  if (purpose === 'change' && !body?.error && (response.ok || response.status >= 500)) throw new LostReply();
  const message =
    body?.error?.message ??
    t('The server gave an unreadable answer, with status {status}.', { status: response.status });
  throw new ApiError(message, body?.error?.code, body?.error?.details);
}
