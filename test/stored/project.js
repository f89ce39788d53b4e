import { stringify } from 'yaml';

function manifest(folder, keys) {
  const id = keys.id ?? folder;
  return { [`skills/${folder}/skill.yaml`]: stringify({ id, description: `The ${id} skill of a test.`, ...keys }) };
}

function code(id, body, keys = {}) {
  return { ...manifest(id, keys), [`skills/${id}/index.js`]: `export default async (input, context) => {${body}};\n` };
}

export function table(id, version) {
  return { id, version, description: `The ${id} table of a test.`, owner: 'tools', rules: [{ output: { version } }] };
}

/** The receipt differs at each run, so a replay can be told from a second effect. */
const RECEIPT = 'return { ...input, by: context.userId, tenant: context.caller.tenant, receipt: context.callId };';
/** Reversed, since a secret in an output is masked. */
const SECRETS = "return ['SHARED_KEY', 'OWN_KEY'].map((name) => [...context.secrets[name]].reverse().join(''));";

export const PROJECT = {
  'skillyard.yaml': stringify({
    roles: { staff: { allow: ['*'] } },
    triggers: { role: 'staff' },
    market: { submit: ['staff'] },
  }),
  ...code('charge', RECEIPT),
  ...code('refund', RECEIPT, { approval_required: true }),
  ...code('crash', 'process.exit(1);'),
  ...code('reveal', SECRETS, { side_effect: false, required_secrets: ['SHARED_KEY', 'OWN_KEY'] }),
  ...code('order', "await context.emit('order.placed', input);", { emits: ['order.placed'] }),
  ...code('mail', "if (input.fail) throw new Error('The mailbox is full.');", { triggers: ['order.placed'] }),
  ...manifest('daily', { ...table('daily', '1.0.0'), triggers: [{ cron: '0 9 * * *' }] }),
  ...manifest('exchange', {
    steps: [
      { id: 'charged', skill: 'charge', input: { cents: 700 } },
      { id: 'refunded', skill: 'refund', input: { cents: 300 } },
    ],
    output: { charged: '${steps.charged}', refunded: '${steps.refunded}' },
  }),
  ...manifest('rates-1', table('rates', '1.0.0')),
  ...manifest('rates-2', table('rates', '2.0.0')),
  ...manifest('rates-next', table('rates', '2.1.0')),
  ...manifest('retired', table('retired', '1.0.0')),
};

/** The project in which the package is made. */
export const AUTHOR = code('greet', 'return `Hello, ${input.name}`;', { version: '1.2.0', side_effect: false });

export const FILE_BYTES = Buffer.from([0, 255, 13, 10, 0xe2, 0x82, 0xac]);

/** Commands whose answers the release records, and which a later version must still give. */
export const LISTINGS = [
  'calls --limit 1000',
  'approvals',
  'token list',
  'secret list',
  'audit --limit 1000',
  'events dead',
  'market list',
];
