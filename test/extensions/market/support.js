import { stringify } from 'yaml';
import { writePackage } from '../../../src/authoring/packages/archive.js';
import { digestOfFiles } from '../../../src/authoring/packages/contents.js';
import { serve } from '../../auth/callers-fixtures.js';
import { makeProject } from '../../support/project.js';
import { until } from '../../support/until.js';

export const SETTINGS = {
  roles: {
    author: { allow: ['group:tools'] },
    lead: { allow: ['*'], deny: ['payroll'] },
    sales: { allow: ['tag:sales'] },
  },
  market: { submit: ['author', 'lead'], review: ['lead'], install: ['author'] },
};

/** A rules skill that answers with its version. */
export function rules(id, version, more = {}) {
  const table = [{ output: { version } }];
  return { id, version, description: `The ${id} skill.`, owner: 'tools', group: 'tools', rules: { table }, ...more };
}

export async function packageOf(manifest, others = {}) {
  const entries = Object.entries({ 'skill.yaml': stringify(manifest), ...others });
  const files = new Map(entries.map(([path, text]) => [path, Buffer.from(text)]));
  return writePackage({ name: manifest.id, files, digest: digestOfFiles(files) });
}

export function marketProject(market = {}, files = {}, more = {}) {
  const settings = { ...SETTINGS, market: { ...SETTINGS.market, ...market }, ...more };
  return makeProject({ 'skillyard.yaml': stringify(settings), ...files });
}

/** A server, with two authors (user1 and user2), a reviewer (lead) and an admin (root). */
export async function startMarket(dir) {
  const server = await serve(dir, { recovers: true });
  const users = {};
  for (const [user, role] of Object.entries({ user1: 'author', user2: 'author', lead: 'lead', root: 'admin' }))
    users[user] = userOf(server, await server.tokenFor(user, [role]));
  return { ...server, ...users };
}

function userOf({ send, url }, token) {
  const get = (path) => send(token, 'GET', `/v1/market${path}`);
  const post = (path, body = {}) => send(token, 'POST', `/v1/market${path}`, body);
  const show = async (id) => (await get(`/submissions/${id}`)).body;
  return {
    token,
    get,
    post,
    show,
    submit: (manifest, more) => post('/submissions', { manifest, purpose: 'A test.', ...more }),
    async upload(body, query = 'purpose=A+test.') {
      const headers = { authorization: `Bearer ${token}` };
      const response = await fetch(`${url}/v1/market/uploads?${query}`, {
        method: 'POST',
        headers,
        body,
        duplex: 'half',
      });
      return { status: response.status, body: await response.json() };
    },
    /** Takes the answer to a submission. */
    async checked({ status, body }) {
      if (status !== 202) throw new Error(JSON.stringify(body));
      await until(async () => (await show(body.id)).status !== 'checking');
      return show(body.id);
    },
    async approve(id, more) {
      const { digest, review } = await show(id);
      return post(`/submissions/${id}/approve`, { digest, basis: review?.basis ?? 'none', ...more });
    },
  };
}
