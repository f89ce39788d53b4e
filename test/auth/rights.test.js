import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { ROUTES } from '../../src/transports/http/routes/index.js';
import { createSdkServer } from '../../src/transports/mcp/sdk-server.js';
import { startMock } from '../support/mock-server.js';
import { ECHO, makeProject, skill } from '../support/project.js';
import { OPERATOR } from '../support/runtime.js';
import { AUDIENCE, modernMcp, serve } from './callers-fixtures.js';
import { MCP_RULES, ROUTE_RULES } from './rights-table.js';

/** In `payroll`, `payout` and another user's file, and nowhere else. */
const MARK = 'confidential';
/** The SDK's HTTP handler answers these itself, so they are not among a server's handlers. */
const TRANSPORT_METHODS = ['server/discover', 'subscriptions/listen'];
const ANSWER = { choices: [{ message: { role: 'assistant', content: 'Done.' }, finish_reason: 'stop' }] };

test('every route and MCP method gives each kind of caller what its rule says', async () => {
  const { runtime, kinds, newSubjects } = await openScene();
  expect.soft(new Set(Object.keys(ROUTE_RULES))).toEqual(new Set(ROUTES.map(({ operation }) => operation)));
  expect.soft(Object.keys(ROUTE_RULES)).toHaveLength(ROUTES.length);
  expect.soft(new Set(Object.keys(MCP_RULES))).toEqual(mcpMethods(runtime));

  async function walk(label, rule, request, outcomeOf) {
    const outcomes = {};
    for (const [kind, { server, token }] of Object.entries(kinds)) {
      const filled = await newSubjects(request);
      const response = await server.open(token, ...filled);
      const text = rule.stream && response.ok ? await response.body.cancel().then(() => '') : await response.text();
      outcomes[kind] = outcomeOf(response.status, text);
      const where = `${label} as ${kind}: ${text.slice(0, 300)}`;
      if (kind !== 'admin' || rule.lists) expect.soft(text.includes(MARK), where).toBe(kind === 'admin');
      if (rule.showsCallTo) expect.soft(text.includes('"owner"'), where).toBe(rule.showsCallTo.includes(kind));
    }
    expect.soft(outcomes, label).toEqual({ none: 401, ...rule.outcomes });
  }

  for (const [operation, rule] of Object.entries(ROUTE_RULES)) {
    const { method, path } = ROUTES.find((route) => route.operation === operation);
    const target = `${path.replace(/\{\w+\}/, rule.subject)}?${rule.query ?? ''}`;
    await walk(operation, rule, [method, target, rule.body, rule.headers], (status) => status);
  }
  for (const [method, rules] of Object.entries(MCP_RULES)) {
    for (const rule of rules) {
      for (const era of rule.era ? [rule.era] : ['legacy', 'modern']) {
        const { params = {} } = rule;
        const message = era === 'modern' ? modernMcp(method, params) : [{ jsonrpc: '2.0', id: 1, method, params }];
        await walk(`${method} (${era})`, rule, ['POST', `/mcp?${rule.query ?? ''}`, ...message], mcpOutcome);
      }
    }
  }
});

function mcpOutcome(status, text) {
  if (status === 401) return status;
  return status !== 200 || /"isError":true|"error":\{"code":-/.test(text) ? 'refused' : 'answered';
}

function mcpMethods(runtime) {
  const served = ['legacy', 'modern'].flatMap((era) => {
    const { server } = createSdkServer({ runtime, caller: OPERATOR }, era, { offersTasks: true }, () => undefined);
    return [...server._requestHandlers.keys()];
  });
  return new Set([...served, ...TRANSPORT_METHODS]);
}

async function openScene() {
  const model = await startMock((_, response) =>
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(ANSWER)),
  );
  const settings = {
    roles: { member: { allow: ['echo', 'pay', 'spare'] }, approver: { approve: ['pay'] } },
    access: { anonymous_role: 'member', oidc: { issuer: model.url, audience: AUDIENCE } },
    llm: { base_url: model.url, model: 'any' },
  };
  const dir = makeProject(
    skill('echo', ECHO, { side_effect: false }),
    skill('pay', ECHO, { approval_required: true }),
    skill('payout', `module.exports = () => '${MARK}';`),
    skill('spare', ECHO, { required_secrets: ['API_KEY'] }),
    {
      'skills/payroll/SKILL.md': `---\nname: payroll\ndescription: The ${MARK} payroll.\n---\nThis is ${MARK}.\n`,
      'skillyard.yaml': stringify(settings),
    },
  );
  const server = await serve(dir);
  const { runtime, tokenFor } = server;
  const kinds = {
    none: { server },
    anonymous: { server: await serve(dir, { anonymous: true }) },
    roleless: { server, token: await tokenFor('nobody', []) },
    member: { server, token: await tokenFor('user1', ['member']) },
    approver: { server, token: await tokenFor('user2', ['approver']) },
    admin: { server, token: await tokenFor('root', ['admin']) },
  };

  const owner = { id: 'owner', roles: ['member'], door: 'http' };
  const file = await runtime.files.store(owner, { name: 'notes.txt' }, Buffer.from(MARK));
  let made = 0;
  const newCall = async () => (await runtime.call({ skill: 'pay', input: { n: made++ }, caller: owner })).call_id;
  await newCall();
  // Each caller gets its own, since the one before may have used it up.
  const newSubjects = async (request) => {
    let text = JSON.stringify(request).replaceAll('{file}', file.ref);
    if (text.includes('{call}')) text = text.replaceAll('{call}', await newCall());
    // JSON writes an absent body as null.
    return JSON.parse(text).map((part) => part ?? undefined);
  };
  return { runtime, kinds, newSubjects };
}
