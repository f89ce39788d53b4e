import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { digestOf } from '../../src/kinds/mcp/tool-digest.js';
import { AUDIENCE, startProvider } from '../auth/callers-fixtures.js';
import { teller, told } from '../secrets/support.js';
import { runCli } from '../support/cli.js';
import { ECHO, skill, writeFiles } from '../support/project.js';
import { OPERATOR } from '../support/runtime.js';
import { until } from '../support/until.js';
import { startService } from './provider.js';
import { CAN_BROWSE, confirm, goTo, openScene, press, sees } from './scene.js';

const AGENDA = { name: 'agenda', description: 'Lists meetings.', inputSchema: { type: 'object' } };
const SETTINGS = {
  roles: { staff: { allow: ['group:office', 'group:diary'] } },
  skills: { report: { folders: { docs: './docs', out: './out' } } },
};
const USERS = { root: ['admin'], ann: ['staff'], bob: ['staff'], cat: ['staff'], idle: ['staff'] };
const OFFICE = { group: 'office', side_effect: false };

const tool = (id, group, mcp, more) => ({
  [`skills/${group}/${id}/skill.yaml`]: JSON.stringify({
    id,
    description: 'A tool.',
    group,
    side_effect: false,
    input_schema: { type: 'object' },
    mcp,
    ...more,
  }),
});

const filesFor = ({ url, host }) => ({
  'skillyard.yaml': JSON.stringify(SETTINGS),
  'docs/a.md': '',
  'out/a.md': '',
  ...teller('mail', ['MAIL_ACCOUNT'], OFFICE),
  'skills/digest/skill.yaml': JSON.stringify({
    id: 'digest',
    description: 'Reads the mail.',
    group: 'office',
    steps: [{ id: 'read', skill: 'mail' }],
  }),
  ...teller('pay', ['PAY_KEY'], OFFICE),
  ...skill('report', ECHO, {
    programs: ['sort'],
    filesystem: { folders: { docs: 'read', out: 'write' } },
    required_secrets: ['REPORT_KEY', 'SIGNING_KEY'],
    network_policy: { allowed_hosts: ['api.example.com'] },
  }),
  ...tool(
    'diary-agenda',
    'diary',
    {
      url: `${url}/mcp`,
      headers: { Authorization: 'Bearer ${secrets.DIARY_ACCOUNT}' },
      tool: 'agenda',
      digest: digestOf(AGENDA),
    },
    { required_secrets: ['DIARY_ACCOUNT'], network_policy: { allowed_hosts: [host] } },
  ),
  ...tool('ledger-sum', 'ledger', { exec: 'sh', args: ['-c', 'echo no licence >&2; exit 2'], tool: 'sum' }),
});

describe.skipIf(!CAN_BROWSE)('accounts, secrets, tokens and servers in Chromium', () => {
  let scene, service, admin, secrets;
  const configure = async (more) => {
    const before = scene.runtime.settings;
    writeFiles(scene.dir, { 'skillyard.yaml': JSON.stringify({ ...SETTINGS, secrets, ...more }) });
    await until(() => scene.runtime.settings !== before);
  };
  beforeAll(async () => {
    service = await startService();
    scene = await openScene(filesFor(service), USERS);
    const oauth = {
      authorize_url: `${service.url}/authorize`,
      token_url: `${service.url}/token`,
      redirect_url: `${scene.url}/v1/oauth/callback`,
      client_id: 'skillyard',
      scopes: ['read'],
    };
    secrets = { names: { MAIL_ACCOUNT: { oauth }, DIARY_ACCOUNT: { oauth } } };
    await configure();
    admin = await scene.runtime.secrets.ofProject();
    await admin.grant(OPERATOR, 'MAIL_ACCOUNT', 'mail');
    await admin.grant(OPERATOR, 'DIARY_ACCOUNT', 'diary-agenda');
  });
  afterAll(() => Promise.all([scene?.close(), service?.close()]));

  const visit = (user, place) => scene.visit(user, place, { provider: service.url });
  const callerOf = (id) => ({ id, roles: USERS[id], door: 'http' });
  const call = (id, user) => scene.runtime.call({ skill: id, input: {}, caller: callerOf(user) });
  const answer = (page, choice) => page.getByRole('link', { name: choice }).click();
  const card = (page, name) => page.locator('.card', { has: page.getByRole('heading', { name }) });
  const mailRow = (page) => page.getByRole('listitem').filter({ hasText: 'MAIL_ACCOUNT' });

  test('a user declines, meets a failing provider, connects, and connects again once the connection has ended', async () => {
    const page = await visit('ann', 'secrets');
    await sees(mailRow(page), 'Not connected');
    await press(mailRow(page), 'Connect');
    await answer(page, 'Deny');
    await sees(page.getByRole('alert'), 'You declined');

    service.broken = true;
    await press(page.getByRole('alert'), 'Connect again');
    await answer(page, 'Allow');
    await sees(page.getByRole('alert'), 'The provider gave no token');

    Object.assign(service, { broken: false, lifetime: 0.001 });
    await press(mailRow(page), 'Connect');
    await answer(page, 'Allow');
    await sees(page, 'MAIL_ACCOUNT is connected');
    expect(page.url()).toBe(`${scene.url}/#/secrets`);
    expect(told(await call('mail', 'ann'))).toBe('disconnected');
    await page.reload();
    await sees(mailRow(page), 'Ended');

    service.lifetime = 3600;
    await press(mailRow(page), 'Connect again');
    await answer(page, 'Allow');
    await sees(mailRow(page), /^Connected$/);
    expect(service.tokens).toContain(`Bearer ${told(await call('mail', 'ann')).MAIL_ACCOUNT}`);
    await confirm(mailRow(page), 'Disconnect');
    await sees(mailRow(page), 'Not connected');
  });

  test("a link finishes only for the user who began it, and never unasked in another's tab", async () => {
    const users = await scene.runtime.secrets.ofUsers();
    const page = await visit('cat', 'secrets');
    await page.goto((await users.connect(callerOf('bob'), 'MAIL_ACCOUNT')).url);
    await answer(page, 'Allow');
    await press(page, 'Finish');
    await sees(page.getByRole('alert'), 'another user began');
    expect([await users.list(callerOf('bob')), await users.list(callerOf('cat'))]).toEqual([[], []]);

    await press(page, 'Sign out');
    await page.goto((await users.connect(callerOf('cat'), 'MAIL_ACCOUNT')).url);
    await answer(page, 'Allow');
    await sees(page, 'Sign in to finish connecting MAIL_ACCOUNT');
    await page.getByLabel('Token').fill(scene.tokens.cat);
    await press(page, 'Sign in');
    await press(page, 'Finish');
    await sees(mailRow(page), /^Connected$/);
  });

  test('a workflow whose step lacks an account offers to connect it, and leads back', async () => {
    const page = await visit('bob', 'skills/digest/try');
    await press(page, 'Run');
    await sees(page, `This needs your account at ${service.host}`);
    await press(page, 'Connect');
    await answer(page, 'Allow');
    await answer(page, 'Back to where you were');
    await press(page, 'Run');
    await sees(page, 'Succeeded');
  });

  test('each server shows its state to those who may call it', async () => {
    const page = await visit('ann', 'servers');
    await sees(card(page, 'diary'), 'Needs sign-in');
    expect(await card(page, 'ledger').count()).toBe(0);
    await press(page, 'Connect');
    await answer(page, 'Allow');
    await answer(page, 'Back to where you were');
    await sees(card(page, 'diary'), 'Idle');
    expect(await call('diary-agenda', 'ann')).toMatchObject({ ok: true });
    await goTo(page, 'skills/diary-agenda');
    await sees(card(page, /^diary /), 'Running');
    expect(await scene.runtime.servers.states(callerOf('bob'))).toMatchObject([
      { state: 'needs_sign_in', sessions: [] },
    ]);
    expect(await card(page, /^diary /).innerText()).not.toContain(service.host);
    service.tokens.clear();
    await call('diary-agenda', 'ann');
    await page.reload();
    await sees(card(page, /^diary /), 'Needs sign-in');

    await call('ledger-sum', 'root');
    const root = await visit('root', 'servers');
    await sees(card(root, 'ledger'), /Its last call failed.*no licence/);
    await press(card(root, 'diary'), 'Compare its tools');
    await sees(card(root, 'diary').getByRole('alert'), 'connect your account');
    await press(root, 'Connect');
    await answer(root, 'Allow');
    await answer(root, 'Back to where you were');
    service.tools = [{ ...AGENDA, description: 'Cancels meetings.' }];
    await press(card(root, 'diary'), 'Compare its tools');
    await sees(card(root, 'diary'), 'Tools changed');
    await page.reload();
    await sees(page, 'now describes diary-agenda differently');

    const stateAfter = async (change) => {
      Object.assign(service, change);
      await call('diary-agenda', 'root');
      return (await scene.runtime.servers.states(callerOf('root'))).find(({ prefix }) => prefix === 'diary').state;
    };
    const quoting = `${service.host} answered 401 Unauthorized`;
    expect(await stateAfter({ tools: [AGENDA], toolError: quoting })).toBe('running');
    expect(await stateAfter({ down: true })).toBe('failed');
    expect(await stateAfter({ down: false, toolError: undefined })).toBe('running');
  });

  test("setting a secret says where it has no effect, and an admin removes a user's own", async () => {
    await admin.set(OPERATOR, 'PAY_KEY', 'value-of-skill', 'pay');
    await (await scene.runtime.secrets.ofUsers()).set(callerOf('ann'), 'PAY_KEY', 'value-of-ann');
    const page = await visit('root', 'secrets');
    const notice = page.locator('.notice[role=status]');
    const set = (name) =>
      confirm(page, 'Set a secret', async (dialog) => {
        await dialog.getByLabel('Name').fill(name);
        await dialog.locator('textarea').fill('value-of-project');
      });
    await set('pay_kye');
    await sees(notice, 'No skill declares pay_kye, so nothing uses it yet. Did you mean PAY_KEY?');
    await confirm(notice, 'Delete');
    await card(page, 'pay_kye').waitFor({ state: 'hidden' });

    const { stdout } = await runCli(scene.dir, ['secret', 'set', 'PAY_KEY'], { stdin: 'value-of-project' });
    expect(stdout).toContain('"skillyard secret delete PAY_KEY --skill pay --keep-grant"');
    await set('PAY_KEY');
    await sees(notice, 'pay has a value of its own');
    await sees(notice, 'Users who go on using a value of their own: 1');
    expect(told(await call('pay', 'bob'))).toEqual({ PAY_KEY: 'value-of-skill' });
    await confirm(notice, "Use the project's");
    expect(told(await call('pay', 'bob'))).toEqual({ PAY_KEY: 'value-of-project' });

    await card(page, 'PAY_KEY').getByText('Users with their own value: 1').click();
    expect(await page.content()).not.toContain('value-of-');
    await confirm(card(page, 'PAY_KEY').getByRole('row', { name: /ann/ }), 'Remove');
    expect(told(await call('pay', 'ann'))).toEqual({ PAY_KEY: 'value-of-project' });
  });

  test('permissions name programs, folders and seals', async () => {
    await admin.set(OPERATOR, 'REPORT_KEY', 'a-long-value', 'report', { host: ['api.example.com'] });
    const page = await visit('root', 'skills/report');
    expect(await card(page, 'Permissions').innerText()).toMatch(
      /REPORT_KEY\s+Sealed: only api.example.com.*SIGNING_KEY\s+Not sealed.*docs\s+Only reads \S+docs.*out\s+Reads and changes \S+out.*Programs\s+sort/s,
    );
  });

  test("a token's last use shows, and a second use within a minute is not written", async () => {
    const page = await visit('root', 'tokens');
    const row = page.getByRole('row', { name: /idle/ });
    await sees(row, 'No record');
    const use = async () => {
      await fetch(`${scene.url}/v1/caller`, { headers: { authorization: `Bearer ${scene.tokens.idle}` } });
      return (await scene.runtime.access.tokens.list(OPERATOR)).find(({ user }) => user === 'idle').last_used_at;
    };
    const first = await use();
    await page.reload();
    await row.locator(`time[datetime="${first}"]:visible`).waitFor();
    expect(await use()).toBe(first);
    skipAhead(61_000);
    expect(Date.parse(await use())).toBeGreaterThan(Date.parse(first) + 60_000);
  });

  test("a user signs in with the identity provider's token, and is asked for another when it expires", async () => {
    const provider = await startProvider();
    const oidc = { issuer: provider.issuer, audience: AUDIENCE, algorithms: ['ES256'], roles_claim: 'groups' };
    await configure({ access: { oidc: { ...oidc, role_map: { office: 'staff' } } } });
    const sign = (more) => provider.sign({ sub: 'dee', groups: ['office'], exp: Date.now() / 1000 + 90, ...more });
    scene.tokens.dee = await sign();
    const page = await visit('dee', 'skills');
    await page.getByRole('link', { name: 'pay' }).waitFor();
    expect(await page.locator('.account .clip').innerText()).toMatch(/dee\s+staff/);
    expect(await page.getByRole('link', { name: 'report' }).count()).toBe(0);

    skipAhead(91_000);
    await goTo(page, 'skills/pay');
    await sees(page.getByRole('alert'), 'The token has expired');
    const signIn = async (token) => {
      await page.getByLabel('Token').fill(token);
      await press(page, 'Sign in');
    };
    await signIn(scene.tokens.dee);
    await sees(page.getByRole('alert'), 'Get a new one from the identity provider');
    await signIn(await sign({ aud: 'another-service' }));
    await sees(page.getByRole('alert'), '"aud" claim');
    await signIn(await sign());
    await sees(page.getByRole('heading', { level: 1 }), 'pay');
  });
});

/** Moves the server's clock, for the rest of the test. */
function skipAhead(ms) {
  const { now } = Date;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + ms);
  onTestFinished(() => clock.mockRestore());
}
