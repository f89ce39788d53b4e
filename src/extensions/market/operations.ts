import { operationsOn, PAGING } from '../../core/operation.js';
import { pageOf } from '../../schema/builders.js';
import type { Market } from './market.js';
import { DETAIL, FILE_VIEW, OFFER, RIGHTS, SUBMISSION } from './schemas.js';
import { STATUSES, type Submission } from './submission.js';

const operation = operationsOn<{ readonly market: Market }>();
const who = { identified: 'use the marketplace' };

export const STATEMENT = {
  purpose: { type: 'string', required: true, description: 'It says what the skill is for.' },
  owner: { type: 'string', description: "Who answers for it. Default: the manifest's owner." },
  latency_goal_ms: { type: 'integer', description: "The P95 that it should meet. Default: the manifest's." },
} as const;

export const MARKET_OPERATIONS = [
  operation({
    name: 'showMarket',
    summary: 'Say what you may do in the marketplace',
    who: 'anyone',
    route: 'GET /v1/market',
    answer: RIGHTS,
    run: async ({ market }, caller) => (await market.open()).rights(caller),
  }),
  operation({
    name: 'submitManifest',
    summary: 'Submit a rules skill',
    who,
    input: {
      manifest: { required: true, description: 'It is the skill.yaml, as an object or as text.' },
      ...STATEMENT,
    },
    route: 'POST /v1/market/submissions',
    answer: SUBMISSION,
    run: async ({ market }, caller, { manifest, ...statement }) =>
      (await market.open()).submitManifest(caller, statement, manifest),
    location: locationOf,
  }),
  operation({
    name: 'listSubmissions',
    summary: 'List your submissions, or all for a reviewer, newest first',
    who,
    input: { status: { type: 'string', enum: STATUSES, description: 'Keeps those with this status.' }, ...PAGING },
    route: 'GET /v1/market/submissions',
    answer: pageOf(SUBMISSION),
    run: async ({ market }, caller, query) => (await market.open()).list(caller, query),
  }),
  operation({
    name: 'showSubmission',
    summary: 'Show a submission with its report, its files and what it changes',
    who,
    route: 'GET /v1/market/submissions/{id}',
    answer: DETAIL,
    run: async ({ market }, caller, { id }) => (await market.open()).get(caller, id),
  }),
  operation({
    name: 'showSubmittedFile',
    summary: 'Show one file of a submission as text',
    who,
    input: { path: { type: 'string', required: true, description: 'It is a path from the list of files.' } },
    route: 'GET /v1/market/submissions/{id}/file',
    answer: FILE_VIEW,
    run: async ({ market }, caller, { id, path }) => (await market.open()).file(caller, id, path),
  }),
  operation({
    name: 'approveSubmission',
    summary: "Approve another caller's submission, and release it",
    who,
    input: {
      digest: { type: 'string', required: true, description: 'It is the digest of the submission that you read.' },
      basis: { type: 'string', required: true, description: 'It is the basis of the review that you read.' },
      canary_percent: { type: 'number', description: 'The share of calls that it gets. Default: all.' },
      allow_major: { type: 'boolean', description: 'Allows a canary of another major version.' },
      grant_secrets: { type: 'boolean', description: 'Grants it the secrets that it asks for. For admins.' },
    },
    route: 'POST /v1/market/submissions/{id}/approve',
    answer: SUBMISSION,
    run: async ({ market }, caller, { id, ...approval }) => (await market.open()).approve(caller, id, approval),
  }),
  operation({
    name: 'rejectSubmission',
    summary: 'Reject a submission',
    who,
    input: { reason: { type: 'string', required: true, description: 'Its submitter is told this.' } },
    route: 'POST /v1/market/submissions/{id}/reject',
    answer: SUBMISSION,
    run: async ({ market }, caller, { id, reason }) => (await market.open()).reject(caller, id, reason),
  }),
  operation({
    name: 'withdrawSubmission',
    summary: 'Withdraw one of your submissions',
    who,
    route: 'POST /v1/market/submissions/{id}/withdraw',
    answer: SUBMISSION,
    run: async ({ market }, caller, { id }) => (await market.open()).withdraw(caller, id),
  }),
  operation({
    name: 'listOffers',
    summary: 'List the released versions that you may install',
    who,
    route: 'GET /v1/market/releases',
    answer: pageOf(OFFER),
    paged: true,
    run: async ({ market }, caller) => (await market.open()).offers.list(caller),
  }),
  operation({
    name: 'showOffer',
    summary: 'Show a released version, with the digest that was approved',
    who,
    route: 'GET /v1/market/releases/{ref}',
    answer: OFFER,
    run: async ({ market }, caller, { ref }) => (await market.open()).offers.get(caller, ref),
  }),
] as const;

export function locationOf({ id }: Submission): string {
  return `/v1/market/submissions/${id}`;
}
