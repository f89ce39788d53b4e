// What the page of routes needs beyond the routes' own definitions.

/** The headings, each with its paths. The first that matches takes a route. */
export const GROUPS = {
  'Health and figures': /^\/(healthz|readyz|metrics|v1\/(health|overview|skills\/\{id\}\/(health|stats)))$/,
  'Versions and rollouts': /^\/v1\/skills\/\{id\}\/(enable|disable|deprecate|rollout|promote)$/,
  Skills: /^\/v1\/(skills|search|catalog)/,
  'Calls, approvals and events': /^\/v1\/(calls|approvals|dead-letters)/,
  'MCP and models': /^\/(mcp|v1\/(servers|tools|ask))/,
  'Files and data': /^\/v1\/(file|data)/,
  'Callers and tokens': /^\/(v1\/(caller|tokens|audit)|\.well-known)/,
  Secrets: /^\/v1\/(secrets|me|oauth)\b/,
  Marketplace: /^\/v1\/market/,
};

/** What the `{name}` of a path stands for, by the segment before it. */
export const PATH_PARTS = {
  skills: "A skill's id, which may choose a version: `echo`, `echo@1.2.0` or `echo@%5E1` (that is, `echo@^1`).",
  calls: 'The `call_id` of a call.',
  approvals: 'The `call_id` of a call that needed approval.',
  'dead-letters': 'The id of a dead letter.',
  tokens: 'The id of a token, which is not the token itself.',
  secrets: 'The name of a secret.',
  data: "A skill's id.",
  servers: "The prefix that the ids of a server's skills share.",
  submissions: 'The id of a submission.',
  releases: "A released skill's id, which may choose a version.",
  tables: "A skill's id, which may choose a version.",
  files: 'The reference of a stored file.',
  'file-links': 'The token of a link that an MCP client was given.',
  chat: 'The name of a platform that is set under `chat`.',
  console: 'The name of the file.',
};

const ANY_CALLER = 'Any caller, an anonymous one included.';
const MAY_CALL = 'A caller whose roles allow the skill.';
const OWNS_FILE = 'The caller whose file it is.';
const APPROVER = 'It must be an admin, or have a role whose `approve` covers the skill.';
const SEES_SUBMISSION = 'It must be the submitter, an admin, or have a role in `market.review`.';
const OWN_FIGURES = 'Anyone but an admin sees only the skills that it may call, with the figures of its own calls.';
const market = (right) => `It must be an admin, or have a role in \`market.${right}\`.`;

/** By operation: who may use a hand-written route, or what an operation asks beyond its `who`. */
export const RIGHTS = {
  callSkill: MAY_CALL,
  streamCall: MAY_CALL,
  sendMcpMessage: ANY_CALLER,
  listenToMcp: ANY_CALLER,
  runTools: ANY_CALLER,
  showCatalog: ANY_CALLER,
  describeApi: ANY_CALLER,
  ask: 'A caller with a token, whose roles allow some skill.',
  uploadFile: 'A caller with a token, whose roles allow some skill.',
  downloadFile: OWNS_FILE,
  deleteFile: OWNS_FILE,
  scrapeMetrics: 'An admin, or a caller with the role that `telemetry.metrics_role` names.',
  receiveChatMessage: "The request must carry the platform's signature.",
  listHealth: OWN_FIGURES,
  showSkillHealth: OWN_FIGURES,
  showSkillStats: OWN_FIGURES,
  showOverview: OWN_FIGURES,
  listApprovals: 'It sees the calls that it may approve.',
  approveCall: `${APPROVER} It cannot approve its own call.`,
  rejectCall: `${APPROVER} A caller may also reject its own call.`,
  submitPackage: `A caller with a token. ${market('submit')}`,
  submitManifest: market('submit'),
  checkTable: market('submit'),
  showSkillTable: `${market('submit')} It must also be allowed to read that skill's rules.`,
  showSubmittedTable: `${market('submit')} It must also be allowed to see the submission.`,
  listSubmissions: 'It sees only its own, unless it is an admin or has a role in `market.review`.',
  showSubmission: SEES_SUBMISSION,
  showSubmittedFile: SEES_SUBMISSION,
  downloadSubmission: `A caller with a token. ${SEES_SUBMISSION}`,
  approveSubmission: market('review'),
  rejectSubmission: market('review'),
  withdrawSubmission: 'It must be the submitter.',
  listOffers: market('install'),
  showOffer: market('install'),
  downloadOffer: `A caller with a token. ${market('install')}`,
};

/** By operation: the command and the library's method, where they are written by hand. */
export const COUNTERPARTS = {
  callSkill: ['run', 'call'],
  showSkill: ['show'],
  showSkillGraph: ['show'],
  settleCall: ['calls settle'],
  approveCall: ['approve'],
  setSecret: ['secret set'],
  listHealth: ['health'],
  showSkillHealth: ['health'],
  exportTools: ['tools', 'tools'],
  runTools: [undefined, 'runTools'],
  ask: ['ask', 'ask'],
  uploadFile: ['files put', 'files.store'],
  downloadFile: ['files get', 'files.read'],
  deleteFile: ['files delete'],
  submitPackage: ['publish'],
  listSubmissions: ['market list'],
  showSubmission: ['market show'],
  showSubmittedFile: ['market file'],
  approveSubmission: ['market approve'],
  rejectSubmission: ['market reject'],
  withdrawSubmission: ['market withdraw'],
  listOffers: ['market releases'],
  downloadOffer: ['install'],
};
