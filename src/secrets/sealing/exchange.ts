import { type Agent, type IncomingMessage, type OutgoingMessage, request, type ServerResponse } from 'node:http';
import { pipeline, type Transform } from 'node:stream';
import zlib from 'node:zlib';
import { ByteRange, inPlace, slicing } from './byte-range.js';
import type { Filler } from './filler.js';
import { rewriting } from './rewriter.js';
import type { Scrubber } from './scrubber.js';
import type { Pair } from './spellings.js';
import { WHY, type Why } from './why.js';

/** A body of a stated length up to this is rewritten whole, and keeps an exact length. A longer one is streamed. */
const WHOLE_BYTES = 256 * 1024;
export const MAX_HEADER_BYTES = 128 * 1024;
/** They describe one hop, or are set anew for the next. */
const NOT_SENT =
  /^(?:host|connection|keep-alive|proxy-.*|te|trailer|upgrade|http2-settings|expect|accept-encoding|content-length|transfer-encoding)$/i;
const NOT_RETURNED = /^(?:connection|trailer|upgrade|alt-svc|content-encoding|content-length|transfer-encoding)$/i;
/** Azure's storage has a name of its own. */
const RANGE = /^(?:x-ms-)?range$/i;
const OF_WIDER_RANGE = /^content-(?:range|md5|digest)$/i;
/** Servers end an empty or a flushed body without the format's last bytes, and clients accept that. */
const LENIENT = { finishFlush: zlib.constants.Z_SYNC_FLUSH };
const DECODERS = new Map<string, (() => Transform) | undefined>([
  ['gzip', () => zlib.createUnzip(LENIENT)],
  ['x-gzip', () => zlib.createUnzip(LENIENT)],
  ['deflate', () => zlib.createUnzip(LENIENT)],
  ['br', () => zlib.createBrotliDecompress({ finishFlush: zlib.constants.BROTLI_OPERATION_FLUSH })],
  ['zstd', (zlib as { createZstdDecompress?: () => Transform }).createZstdDecompress],
]);
const MAX_CODINGS = 3;

export interface Exchange {
  incoming: IncomingMessage;
  response: ServerResponse;
  /** It holds the one connection to the host. */
  agent: Agent;
  /** For the `Host` header. */
  authority: string;
  filler: Filler<Pair>;
  scrubber: Scrubber;
  onReply(status: number): void;
  /** The reply cannot be searched for the value. */
  onUnreadable(why: Why): void;
  onBroken(why?: Why): void;
}

/** Sends one request on with the values in it, and returns its reply without them. It follows no redirect. */
export function forward(exchange: Exchange): void {
  const { incoming, filler } = exchange;
  const { 'content-length': length, 'transfer-encoding': coding, 'content-type': type } = incoming.headers;
  if (length === undefined && coding === undefined) return void send(exchange, []).end();
  const body = filler.body(type);
  if (!body.keepsLength && Number(length) <= WHOLE_BYTES)
    return readWhole(incoming, exchange, (text) => {
      const filled = body.rewrite(text);
      send(exchange, ['Content-Length', String(filled.length)]).end(filled, 'latin1');
    });
  const framing =
    length !== undefined && body.keepsLength ? ['Content-Length', length] : ['Transfer-Encoding', 'chunked'];
  const outgoing = send(exchange, framing);
  if (coding !== undefined) sendHead(outgoing);
  incoming.pipe(rewriting(body)).pipe(outgoing);
}

function send(exchange: Exchange, framing: string[]): ReturnType<typeof request> {
  const { incoming, agent, authority, filler, scrubber } = exchange;
  const headers = ['Host', authority, 'Accept-Encoding', 'identity', ...framing];
  const { rawHeaders: raw, method, url = '/' } = incoming;
  let range: ByteRange | undefined;
  for (let at = 0; at < raw.length; at += 2) {
    const [name, text] = [raw[at] as string, raw[at + 1] as string];
    if (method === 'GET' && RANGE.test(name) && /^bytes/i.test(text)) {
      // Several ranges are not sent. A server may ignore them too, so clients expect the whole file.
      range = ByteRange.parse(text, scrubber.window);
      if (range) headers.push(name, range.widened);
    } else if (!NOT_SENT.test(name)) headers.push(name, filler.header(text));
  }
  const options = {
    agent,
    method,
    path: filler.target(url),
    headers: headers as never,
    maxHeaderSize: MAX_HEADER_BYTES,
  };
  let answered = false;
  return (
    request(options, (reply) => {
      answered = true;
      guarded(exchange, () => giveBack(reply, exchange, range));
    })
      // A server may answer an upload early and close. Its reply then tells whether it came whole.
      .on('error', () => answered || exchange.onBroken())
      .on('close', () => answered || exchange.onBroken())
  );
}

function giveBack(reply: IncomingMessage, exchange: Exchange, range: ByteRange | undefined): void {
  const { incoming, response, scrubber } = exchange;
  const { statusCode: status = 502, statusMessage = '', rawHeaders: raw } = reply;
  const {
    connection = '',
    'content-length': length,
    'content-encoding': content,
    'transfer-encoding': transfer,
  } = reply.headers;
  exchange.onReply(status);
  if (/close/i.test(connection) || reply.httpVersion === '1.0') response.shouldKeepAlive = false;
  const kept = raw.filter((_, at) => !NOT_RETURNED.test(raw[at - (at % 2)] as string));
  // One search serves them all, since no header and no sealed value has a line break.
  const [message, ...headers] = scrubber.rewrite([statusMessage, ...kept].join('\n')).split('\n');
  const begin = (bytes?: string): ServerResponse =>
    response.writeHead(status, message, bytes === undefined ? headers : [...headers, 'Content-Length', bytes]);
  if (incoming.method === 'HEAD' || status === 204 || status === 304) {
    reply.resume();
    return void begin(length).end();
  }
  const codings = `${content ?? ''},${transfer?.replace(/chunked *$/i, '') ?? ''}`
    .toLowerCase()
    .split(/[ ,]+/)
    .filter((coding) => coding && coding !== 'identity');
  const decoders = codings.reverse().flatMap((coding) => DECODERS.get(coding) ?? []);
  if (decoders.length < codings.length || codings.length > MAX_CODINGS) return exchange.onUnreadable(WHY.coding);
  if (status === 206 && isInBytes(reply)) {
    const slice = codings.length === 0 ? range?.sliceOf(reply.headers['content-range'] ?? '') : undefined;
    if (!slice) return exchange.onUnreadable(WHY.partial);
    const others = headers.filter((_, at) => !OF_WIDER_RANGE.test(headers[at - (at % 2)] as string));
    const framing = ['Content-Range', slice.contentRange, 'Content-Length', String(slice.length)];
    response.writeHead(slice.length > 0 ? 206 : 416, [...others, ...framing]);
    const searching = rewriting(inPlace(scrubber, () => exchange.onBroken(WHY.partial)));
    return void pipeline([reply, searching, slicing(slice), response], (error) => error && exchange.onBroken());
  }
  if (codings.length === 0 && Number(length) <= WHOLE_BYTES)
    return readWhole(reply, exchange, (text) => {
      const scrubbed = scrubber.rewrite(text);
      begin(String(scrubbed.length)).end(scrubbed, 'latin1');
    });
  sendHead(begin());
  pipeline([reply, ...decoders.map((create) => create()), rewriting(scrubber), response], (error) => {
    if (error) exchange.onBroken();
  });
}

/** As bytes, since `flushHeaders` would write a header's upper half as UTF-8. */
function sendHead(message: OutgoingMessage): void {
  message.write('', 'latin1');
}

/** Some APIs answer 206 for a page of whole rows, which cuts no value. */
function isInBytes({ headers }: IncomingMessage): boolean {
  return (
    /^bytes/i.test(headers['content-range'] ?? '') || /^multipart\/byteranges/i.test(headers['content-type'] ?? '')
  );
}

function readWhole(message: IncomingMessage, exchange: Exchange, use: (text: string) => void): void {
  let text = '';
  message
    .on('data', (chunk: Buffer) => (text += chunk.toString('latin1')))
    .on('end', () => guarded(exchange, () => use(text)))
    .on('error', () => exchange.onBroken());
}

/** Node refuses to write some of what it agrees to read. That must end one connection, and not the host. */
function guarded(exchange: Exchange, step: () => void): void {
  try {
    step();
  } catch {
    exchange.onBroken();
  }
}
