import chatRules from './rights/chat.js';
import consoleRules from './rights/console.js';
import insightRules from './rights/insight.js';
import marketRules from './rights/market.js';
import metricsRules from './rights/metrics.js';

/**
 * Who may do what. A rule gives each kind of caller's outcome, and `none` is always 401 unless it says otherwise.
 * The skills `payroll` and `payout` are for admins alone. `{call}` is a waiting call of yet another user, and `{file}` a file of theirs.
 */

const everyone = (outcome) => ({
  anonymous: outcome,
  roleless: outcome,
  member: outcome,
  approver: outcome,
  admin: outcome,
});
const open = (status) => ({ ...everyone(status), none: status });
const identified = (status) => ({ ...everyone(status), anonymous: 401 });
const admins = (status = 200) => ({ ...everyone(403), admin: status });
/** To the rest, what belongs to another does not exist. */
const only = (kinds, status = 200) => ({
  ...identified(404),
  ...Object.fromEntries(kinds.map((kind) => [kind, status])),
});
const echoers = { ...everyone(200), roleless: 404, approver: 404 };

const SECRET = { value: 'a value long enough' };
const TOOL_CALL = [{ id: 'c', type: 'function', function: { name: 'payroll', arguments: '{}' } }];

/** By operation. `lists` says that an admin's answer shows `payroll`. A 4xx for an admin means that it passed the guard. */
export const ROUTE_RULES = {
  ...chatRules,
  ...consoleRules,
  ...insightRules,
  ...marketRules,
  ...metricsRules,
  checkAlive: { outcomes: open(200) },
  checkReady: { outcomes: open(200) },
  listPublicKeys: { outcomes: open(200) },
  describeApiProtection: { outcomes: open(200) },
  describeMcpProtection: { outcomes: open(200) },
  receiveOAuthRedirect: { outcomes: open(400), query: 'state=unknown&code=any' },
  describeApi: { outcomes: everyone(200) },
  showCaller: { outcomes: everyone(200) },
  sendMcpMessage: { outcomes: everyone(200), body: { jsonrpc: '2.0', id: 1, method: 'ping' } },
  listenToMcp: { outcomes: everyone(200), stream: true, headers: { 'mcp-protocol-version': '2025-11-25' } },

  callSkill: { outcomes: echoers, subject: 'echo' },
  showSkill: { outcomes: { ...everyone(404), admin: 200 }, subject: 'payroll', lists: true },
  showSkillGraph: { outcomes: { ...everyone(404), admin: 200 }, subject: 'payroll' },
  listSkills: { outcomes: everyone(200), lists: true },
  searchSkills: { outcomes: everyone(200), query: 'q=payroll', lists: true },
  exportTools: { outcomes: everyone(200), query: 'format=openai', lists: true },
  runTools: { outcomes: everyone(200), query: 'format=openai', body: { reply: TOOL_CALL }, lists: true },
  ask: { outcomes: { ...identified(200), roleless: 403, approver: 403 }, body: { text: 'run the payroll' } },

  listCalls: { outcomes: identified(200), showsCallTo: ['admin'] },
  showCall: { outcomes: only(['admin']), subject: '{call}' },
  cancelCall: { outcomes: only(['admin']), subject: '{call}' },
  settleCall: { outcomes: admins(400), subject: '{call}', body: { outcome: 'failed' } },
  listApprovals: { outcomes: identified(200), showsCallTo: ['approver', 'admin'] },
  showDecidedCall: { outcomes: only([]), subject: '{call}' },
  approveCall: { outcomes: only(['approver', 'admin']), subject: '{call}' },
  rejectCall: { outcomes: only(['approver', 'admin']), subject: '{call}' },

  disableSkill: { outcomes: admins(), subject: 'spare' },
  enableSkill: { outcomes: admins(), subject: 'spare' },
  deprecateSkill: { outcomes: admins(), subject: 'spare' },
  rolloutSkill: { outcomes: admins(404), subject: 'spare@9.0.0', body: { percent: 10 } },
  promoteSkill: { outcomes: admins(), subject: 'spare@0.0.0' },
  listTokens: { outcomes: admins() },
  revokeToken: { outcomes: admins(404), subject: 'tok_none' },
  listAudit: { outcomes: admins() },
  listDeadLetters: { outcomes: admins() },
  retryDeadLetter: { outcomes: admins(404), subject: 'none' },
  discardDeadLetter: { outcomes: admins(404), subject: 'none' },

  uploadFile: { outcomes: { ...identified(201), roleless: 403, approver: 403 }, body: { any: 'bytes' } },
  downloadFile: { outcomes: only([]), subject: '{file}' },
  uploadByLink: { outcomes: open(404), subject: 'no-such-link', body: { any: 'bytes' } },
  downloadByLink: { outcomes: open(404), subject: 'no-such-link' },
  deleteFile: { outcomes: only([]), subject: '{file}' },

  listServers: { outcomes: identified(200) },
  compareServer: { outcomes: admins(404), subject: 'none' },
  listData: { outcomes: admins() },
  deleteData: { outcomes: admins(400), subject: 'spare' },
  keepData: { outcomes: admins(404), subject: 'spare' },

  listSecrets: { outcomes: admins() },
  setSecret: { outcomes: admins(), subject: 'API_KEY', body: SECRET },
  grantSecret: { outcomes: admins(), subject: 'API_KEY', body: { skill: 'spare' } },
  revokeSecret: { outcomes: admins(), subject: 'API_KEY', body: { skill: 'spare' } },
  deleteSecret: { outcomes: admins(404), subject: 'OTHER_KEY' },
  listOwnSecrets: { outcomes: identified(200) },
  // Only a secret that a skill of the caller's asks for.
  setOwnSecret: { outcomes: only(['member', 'admin']), subject: 'API_KEY', body: SECRET },
  deleteOwnSecret: { outcomes: identified(404), subject: 'OTHER_KEY' },
  listAccounts: { outcomes: identified(200) },
  connectAccount: { outcomes: identified(404), subject: 'API_KEY' },
  confirmAccount: { outcomes: identified(400), subject: 'API_KEY', body: { code: 'unknown' } },
};

const answered = everyone('answered');
const adminsAlone = { ...everyone('refused'), admin: 'answered' };
const searchTool = (name, args) => ({ params: { name, arguments: args }, query: 'tools=search', lists: true });
const MANUAL = { uri: 'skill://payroll/SKILL.md' };
const TASK = { taskId: '{call}' };
const CLIENT = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } };

/** By method, with any number of cases for each. `era` names the only revisions that have the method. */
export const MCP_RULES = {
  initialize: [{ outcomes: answered, params: CLIENT, era: 'legacy' }],
  ping: [{ outcomes: answered, era: 'legacy' }],
  'logging/setLevel': [{ outcomes: answered, params: { level: 'info' }, era: 'legacy' }],
  'server/discover': [{ outcomes: answered, era: 'modern' }],
  'subscriptions/listen': [
    { outcomes: answered, params: { notifications: { toolsListChanged: true } }, era: 'modern', stream: true },
  ],
  'tools/list': [{ outcomes: answered, lists: true }],
  'tools/call': [
    { outcomes: { ...answered, roleless: 'refused', approver: 'refused' }, params: { name: 'echo' } },
    { outcomes: adminsAlone, params: { name: 'payroll' }, lists: true },
    { outcomes: answered, ...searchTool('FindSkills', { query: 'payroll' }) },
    { outcomes: adminsAlone, ...searchTool('DescribeSkill', { id: 'payroll' }) },
    { outcomes: adminsAlone, ...searchTool('CallReadOnlySkill', { id: 'payroll' }) },
    { outcomes: adminsAlone, ...searchTool('CallSkillWithEffects', { id: 'payout' }) },
  ],
  'resources/list': [{ outcomes: answered, lists: true }],
  'resources/templates/list': [{ outcomes: answered }],
  'resources/read': [
    { outcomes: adminsAlone, params: MANUAL, lists: true },
    { outcomes: everyone('refused'), params: { uri: '{file}' } },
  ],
  'resources/directory/read': [{ outcomes: adminsAlone, params: { uri: 'skill://payroll' } }],
  'skills/list': [{ outcomes: answered, lists: true }],
  'skills/get': [{ outcomes: adminsAlone, params: MANUAL, lists: true }],
  'tasks/get': [{ outcomes: adminsAlone, params: TASK, era: 'modern' }],
  'tasks/update': [{ outcomes: adminsAlone, params: { ...TASK, inputResponses: {} }, era: 'modern' }],
  'tasks/cancel': [{ outcomes: adminsAlone, params: TASK, era: 'modern' }],
};
