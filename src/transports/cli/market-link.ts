import type { Page } from '../../core/call-record.js';
import { MarketClient } from '../../extensions/market/client.js';
import type {
  Approval,
  FileView,
  Offer,
  Statement,
  Submission,
  SubmissionDetail,
} from '../../extensions/market/submission.js';
import type { SubmissionQuery } from '../../extensions/market/submissions.js';
import type { Invocation } from './invocation.js';

/** A marketplace, here or on a server. */
export interface MarketLink {
  upload(statement: Statement, bytes: Uint8Array): Promise<Submission>;
  list(query: SubmissionQuery): Promise<Page<Submission>>;
  get(id: string): Promise<SubmissionDetail>;
  file(id: string, path: string): Promise<FileView>;
  approve(id: string, approval: Approval): Promise<Submission>;
  reject(id: string, reason: string): Promise<Submission>;
  withdraw(id: string): Promise<Submission>;
  offers(cursor: string | undefined): Promise<Page<Offer>>;
}

export function withMarket(
  invocation: Invocation,
  url: string | undefined,
  work: (market: MarketLink) => Promise<void>,
): Promise<void> {
  if (url !== undefined) return work(remote(new MarketClient(url)));
  const { caller } = invocation;
  return invocation.withRuntime(async ({ market }) => {
    const submissions = await market.open();
    return work({
      upload: (statement, bytes) => submissions.upload(caller, statement, [bytes]),
      list: (query) => submissions.list(caller, query),
      get: (id) => submissions.get(caller, id),
      file: (id, path) => submissions.file(caller, id, path),
      approve: (id, approval) => submissions.approve(caller, id, approval),
      reject: (id, reason) => submissions.reject(caller, id, reason),
      withdraw: (id) => submissions.withdraw(caller, id),
      offers: async () => ({ items: await submissions.offers.list(caller) }),
    });
  });
}

function remote(client: MarketClient): MarketLink {
  const at = (id: string): string => `/submissions/${encodeURIComponent(id)}`;
  return {
    upload: (statement, bytes) => client.json('/uploads', statement, bytes),
    list: (query) => client.json('/submissions', query),
    get: (id) => client.json(at(id)),
    file: (id, path) => client.json(`${at(id)}/file`, { path }),
    approve: (id, approval) => client.json(`${at(id)}/approve`, {}, approval),
    reject: (id, reason) => client.json(`${at(id)}/reject`, {}, { reason }),
    withdraw: (id) => client.json(`${at(id)}/withdraw`, {}, {}),
    offers: (cursor) => client.json('/releases', { cursor }),
  };
}
