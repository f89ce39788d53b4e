import { SkillError } from '../../../core/errors.js';
import { locationOf, STATEMENT } from '../../../extensions/market/operations.js';
import { SUBMISSION } from '../../../extensions/market/schemas.js';
import type { Statement } from '../../../extensions/market/submission.js';
import type { Exchange, Reply, Route } from '../route.js';

/** Those that carry a package's bytes. The rest are operations. */
export const MARKET_ROUTES: Route[] = [
  {
    method: 'POST',
    path: '/v1/market/uploads',
    operation: 'submitPackage',
    summary: 'Submit the package that the body holds',
    query: STATEMENT,
    takesBytes: true,
    answers: { 202: SUBMISSION },
    handle: upload,
  },
  {
    method: 'GET',
    path: '/v1/market/submissions/{id}/package',
    operation: 'downloadSubmission',
    summary: 'Download the package of a submission',
    answers: { 200: 'bytes' },
    handle: async ({ runtime, caller, subject, response }) =>
      sendPackage(response, await (await runtime.market.open()).download(caller, subject)),
  },
  {
    method: 'GET',
    path: '/v1/market/releases/{ref}/package',
    operation: 'downloadOffer',
    summary: 'Download the package of a released version',
    answers: { 200: 'bytes' },
    handle: async ({ runtime, caller, subject, response }) =>
      sendPackage(response, await (await runtime.market.open()).offers.download(caller, subject)),
  },
];

async function upload(exchange: Exchange): Promise<Reply> {
  const { runtime, caller, query, request } = exchange;
  const size = Number(request.headers['content-length'] ?? 0);
  try {
    const submissions = await runtime.market.open();
    const submission = await submissions.upload(caller, query as unknown as Statement, packageIn(exchange), size);
    return { status: 202, body: submission, headers: { location: locationOf(submission) } };
  } finally {
    request.resume();
  }
}

async function* packageIn({ request, response }: Exchange): AsyncGenerator<Buffer> {
  if (/^multipart\//i.test(request.headers['content-type'] ?? ''))
    throw new SkillError(
      'INVALID_INPUT',
      'Send the package itself as the body, with no form: curl --data-binary @FILE.',
    );
  if (request.headers.expect) response.writeContinue();
  try {
    yield* request.iterator({ destroyOnReturn: false });
  } catch {
    throw new SkillError('CANCELLED', 'The connection closed before the whole package had come.');
  }
}

function sendPackage(response: Exchange['response'], bytes: Buffer): void {
  const headers = {
    'content-type': 'application/gzip',
    'content-length': bytes.length,
    'content-disposition': 'attachment; filename="package.tgz"',
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
  };
  response.writeHead(200, headers).end(bytes);
}
