import { pipeline } from 'node:stream/promises';
import type { Caller } from '../../../core/caller.js';
import { SkillError } from '../../../core/errors.js';
import type { FileInfo } from '../../../core/file-ref.js';
import { LINK_PATH } from '../../../files/file-links.js';
import { typeOfName } from '../../../files/media-types.js';
import { ok } from '../reply.js';
import type { PublicExchange, Reply, Route } from '../route.js';
import { integer, object, text, time } from '../../../schema/builders.js';

const FILE_INFO = object({ ref: text, name: text, type: text, size: integer, expires_at: time });

export const FILE_ROUTES: Route[] = [
  {
    method: 'POST',
    path: '/v1/files',
    operation: 'uploadFile',
    summary: 'Store the bytes of the body as a file, with its Content-Type',
    query: { name: { type: 'string', description: 'The name to show for it.' } },
    takesBytes: true,
    answers: { 201: FILE_INFO },
    handle: (exchange) =>
      upload(exchange, () => ({ caller: exchange.caller, name: exchange.query.name as string | undefined })),
  },
  {
    method: 'GET',
    path: '/v1/files/{ref}',
    operation: 'downloadFile',
    summary: 'Download one of your files',
    answers: { 200: 'bytes' },
    handle: (exchange) => download(exchange, exchange.caller, exchange.subject),
  },
  {
    method: 'DELETE',
    path: '/v1/files/{ref}',
    operation: 'deleteFile',
    summary: 'Delete one of your files',
    answers: { 200: FILE_INFO },
    handle: async ({ runtime, caller, subject }) => ok(await runtime.files.remove(caller, subject)),
  },
  {
    method: 'PUT',
    path: `${LINK_PATH}/{token}`,
    operation: 'uploadByLink',
    summary: 'Store the bytes of the body as the file that an upload link stands for',
    public: true,
    takesBytes: true,
    answers: { 201: FILE_INFO },
    handle: (exchange) => upload(exchange, () => exchange.runtime.files.links.use('upload', exchange.subject)),
  },
  {
    method: 'GET',
    path: `${LINK_PATH}/{token}`,
    operation: 'downloadByLink',
    summary: 'Download the file that a download link stands for',
    public: true,
    answers: { 200: 'bytes' },
    async handle(exchange) {
      const { runtime, request, subject } = exchange;
      const { caller, ref } = await runtime.files.links[request.method === 'HEAD' ? 'peek' : 'use'](
        'download',
        subject,
      );
      return download(exchange, caller, ref);
    },
  },
];

interface Uploader {
  caller: Caller;
  name?: string | undefined;
  ref?: string;
}

/** The uploader is looked up once the request is found fit, so that a mistake in its form does not use up a link. */
async function upload(exchange: PublicExchange, findUploader: () => Uploader | Promise<Uploader>): Promise<Reply> {
  const { runtime, request } = exchange;
  const {
    'content-type': given,
    'content-length': length,
    'content-encoding': encoding = 'identity',
  } = request.headers;
  if (/^multipart\/form-data/i.test(given ?? '') || encoding.toLowerCase() !== 'identity') {
    const message = "Send the file's own bytes as the body, with no form or encoding: curl --data-binary @FILE.";
    throw new SkillError('INVALID_INPUT', message);
  }
  // What curl says when it is told nothing.
  const type = given === 'application/x-www-form-urlencoded' ? undefined : given;
  try {
    const { caller, name, ref } = await findUploader();
    const labels = { name, ref, type: type ?? (ref && typeOfName(name ?? '')), size: Number(length ?? 0) };
    const info = await runtime.files.upload(caller, labels, bodyOf(exchange));
    return { status: 201, body: info, headers: { location: `/v1/files/${info.ref}` } };
  } finally {
    request.resume();
  }
}

async function* bodyOf({ request, response }: PublicExchange): AsyncGenerator<Buffer> {
  if (request.headers.expect) response.writeContinue();
  try {
    // A refusal in mid-upload still needs the connection for its answer.
    yield* request.iterator({ destroyOnReturn: false });
  } catch {
    throw new SkillError('CANCELLED', 'The connection closed before the whole file had come.');
  }
}

async function download({ runtime, request, response }: PublicExchange, caller: Caller, ref: string): Promise<void> {
  const headers = headersOf(await runtime.files.describe(caller, ref));
  if (request.method === 'HEAD') return void response.writeHead(200, headers).end();
  const content = await runtime.files.read(caller, ref);
  // A failure ends the connection short of its length, which is all that a client can be told by then.
  await pipeline(content, response.writeHead(200, headers)).catch(() => {});
}

/** A browser saves the file, and never runs it as a page of this server. */
function headersOf({ name, type, size }: FileInfo): Record<string, string | number> {
  const plain = name.replace(/[^\w .()+-]/g, '_');
  const encoded = encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return {
    'content-type': type,
    'content-length': size,
    'content-disposition': `attachment; filename="${plain}"; filename*=UTF-8''${encoded}`,
    'content-security-policy': "default-src 'none'; sandbox",
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
  };
}
