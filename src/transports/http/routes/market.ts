import { SkillError } from '../../../core/errors.js';
import { type Approval, STATUSES, type Statement, type Submission } from '../../../extensions/market/submission.js';
import type { Desk } from '../../../extensions/market/submissions.js';
import { PAGING, pageById } from '../paging.js';
import { ok } from '../reply.js';
import type { CallerRoute, Exchange, Fields, Reply, Route } from '../route.js';
import { pageOf } from '../../../schema/builders.js';
import { DETAIL, FILE_VIEW, OFFER, RIGHTS, SUBMISSION } from '../../../extensions/market/schemas.js';

interface MarketRoute extends Omit<CallerRoute, 'handle'> {
  handle: (desk: Desk, exchange: Exchange) => Promise<Reply | void> | Reply;
}

const STATEMENT: Fields = {
  purpose: { type: 'string', required: true, description: 'It says what the skill is for.' },
  owner: { type: 'string', description: "Who answers for it. Default: the manifest's owner." },
  latency_goal_ms: { type: 'integer', description: "The P95 that it should meet. Default: the manifest's." },
};

const ROUTES: MarketRoute[] = [
  {
    method: 'GET',
    path: '',
    operation: 'showMarket',
    summary: 'Say what you may do in the marketplace',
    answers: { 200: RIGHTS },
    handle: (desk, { caller }) => ok(desk.rights(caller)),
  },
  {
    method: 'POST',
    path: '/uploads',
    operation: 'submitPackage',
    summary: 'Submit the package that the body holds',
    query: STATEMENT,
    takesBytes: true,
    answers: { 202: SUBMISSION },
    handle: upload,
  },
  {
    method: 'POST',
    path: '/submissions',
    operation: 'submitManifest',
    summary: 'Submit a rules skill',
    body: { manifest: { required: true, description: 'It is the skill.yaml, as an object or as text.' }, ...STATEMENT },
    answers: { 202: SUBMISSION },
    handle: async (desk, { caller, body }) =>
      accepted(await desk.submitManifest(caller, body as unknown as Statement, body.manifest)),
  },
  {
    method: 'GET',
    path: '/submissions',
    operation: 'listSubmissions',
    summary: 'List your submissions, or all for a reviewer, newest first',
    query: { status: { type: 'string', enum: STATUSES, description: 'Keeps those with this status.' }, ...PAGING },
    answers: { 200: pageOf(SUBMISSION) },
    handle: async (desk, { caller, query }) => ok(await desk.list(caller, query)),
  },
  {
    method: 'GET',
    path: '/submissions/{id}',
    operation: 'showSubmission',
    summary: 'Show a submission with its report and files, and to a reviewer what it would change',
    answers: { 200: DETAIL },
    handle: async (desk, { caller, subject }) => ok(await desk.get(caller, subject)),
  },
  {
    method: 'GET',
    path: '/submissions/{id}/file',
    operation: 'showSubmittedFile',
    summary: 'Show one file of a submission as text',
    query: { path: { type: 'string', required: true, description: 'It is a path from the list of files.' } },
    answers: { 200: FILE_VIEW },
    handle: async (desk, { caller, subject, query }) => ok(await desk.file(caller, subject, query.path as string)),
  },
  {
    method: 'GET',
    path: '/submissions/{id}/package',
    operation: 'downloadSubmission',
    summary: 'Download the package of a submission',
    answers: { 200: 'bytes' },
    handle: async (desk, exchange) => sendPackage(exchange, await desk.download(exchange.caller, exchange.subject)),
  },
  {
    method: 'POST',
    path: '/submissions/{id}/approve',
    operation: 'approveSubmission',
    summary: "Approve another caller's submission, and release it",
    body: {
      digest: { type: 'string', required: true, description: 'It is the digest of the submission that you read.' },
      basis: { type: 'string', required: true, description: 'It is the basis of the review that you read.' },
      canary_percent: { type: 'number', description: 'The share of calls that it gets. Default: all.' },
      allow_major: { type: 'boolean', description: 'Allows a canary of another major version.' },
      grant_secrets: { type: 'boolean', description: 'Grants it the secrets that it asks for. For admins.' },
    },
    answers: { 200: SUBMISSION },
    handle: async (desk, { caller, subject, body }) =>
      ok(await desk.approve(caller, subject, body as unknown as Approval)),
  },
  {
    method: 'POST',
    path: '/submissions/{id}/reject',
    operation: 'rejectSubmission',
    summary: 'Reject a submission',
    body: { reason: { type: 'string', required: true, description: 'Its submitter is told this.' } },
    answers: { 200: SUBMISSION },
    handle: async (desk, { caller, subject, body }) => ok(await desk.reject(caller, subject, body.reason as string)),
  },
  {
    method: 'POST',
    path: '/submissions/{id}/withdraw',
    operation: 'withdrawSubmission',
    summary: 'Withdraw one of your submissions',
    body: {},
    answers: { 200: SUBMISSION },
    handle: async (desk, { caller, subject }) => ok(await desk.withdraw(caller, subject)),
  },
  {
    method: 'GET',
    path: '/releases',
    operation: 'listOffers',
    summary: 'List the released versions that you may install',
    query: PAGING,
    answers: { 200: pageOf(OFFER) },
    handle: async (desk, { caller, query }) => ok(pageById(await desk.offers.list(caller), query)),
  },
  {
    method: 'GET',
    path: '/releases/{ref}',
    operation: 'showOffer',
    summary: 'Show a released version, with the digest that was approved',
    answers: { 200: OFFER },
    handle: async (desk, { caller, subject }) => ok(await desk.offers.get(caller, subject)),
  },
  {
    method: 'GET',
    path: '/releases/{ref}/package',
    operation: 'downloadOffer',
    summary: 'Download the package of a released version',
    answers: { 200: 'bytes' },
    handle: async (desk, exchange) =>
      sendPackage(exchange, await desk.offers.download(exchange.caller, exchange.subject)),
  },
];

export const MARKET_ROUTES: Route[] = ROUTES.map((route) => ({
  ...route,
  path: `/v1/market${route.path}`,
  handle: async (exchange: Exchange) => route.handle(await exchange.runtime.market.open(), exchange),
}));

async function upload(desk: Desk, exchange: Exchange): Promise<Reply> {
  const { caller, query, request } = exchange;
  const size = Number(request.headers['content-length'] ?? 0);
  try {
    return accepted(await desk.upload(caller, query as unknown as Statement, packageIn(exchange), size));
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

function accepted(submission: Submission): Reply {
  return { status: 202, body: submission, headers: { location: `/v1/market/submissions/${submission.id}` } };
}

function sendPackage({ response }: Exchange, bytes: Buffer): void {
  const headers = {
    'content-type': 'application/gzip',
    'content-length': bytes.length,
    'content-disposition': 'attachment; filename="package.tgz"',
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
  };
  response.writeHead(200, headers).end(bytes);
}
