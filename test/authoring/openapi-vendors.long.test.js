import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { importOpenapi } from '../../src/authoring/openapi/import-openapi.js';
import { startRecorder } from '../kinds/http-recorder.js';
import { makeProject, ROOT } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';

const DATA = join(ROOT, '../shared/data/openapi-vendors');
const SECRET = 'user:password';
const BIG = '1917043659912705297';

/** Each case is an operation, its input, the request's first line, and its body. */
async function expectRequests(file, authorization, cases) {
  const { url, seen } = await startRecorder();
  const dir = makeProject();
  const operation = cases.map(([name]) => name);
  const { skills, skipped } = await importOpenapi(dir, join(DATA, file), { baseUrl: url, operation });
  expect([skills.length, skipped]).toEqual([10, []]);
  const { call, runtime } = await openProject(dir);
  const admin = await runtime.secrets.ofProject();
  for (const [key, input, line, body = ''] of cases) {
    const { id, secrets } = skills.find((each) => each.operation === key);
    for (const name of secrets) await admin.set(OPERATOR, name, SECRET, id);
    expect((await call(id, input)).error, key).toBeUndefined();
    const request = seen.pop();
    expect([`${request.method} ${request.url}`, `${request.body}`, request.headers.authorization]).toEqual([
      line,
      body,
      authorization,
    ]);
  }
}

test.skipIf(!existsSync(DATA))("ten of DigitalOcean's operations make the right request", { timeout: 120_000 }, () => {
  const write = (key, input, line, body) => [key, { ...input, body }, line, JSON.stringify(body)];
  return expectRequests('digitalocean/DigitalOcean-public.v2.yaml', `Bearer ${SECRET}`, [
    ['GET /v2/account', {}, 'GET /v2/account'],
    ['GET /v2/droplets', { per_page: 5, tag_name: 'env:prod' }, 'GET /v2/droplets?per_page=5&tag_name=env%3Aprod'],
    ['DELETE /v2/droplets/{droplet_id}', { droplet_id: BIG }, `DELETE /v2/droplets/${BIG}`],
    ['GET /v2/account/keys/{ssh_key_identifier}', { ssh_key_identifier: '3b:16' }, 'GET /v2/account/keys/3b%3A16'],
    write('POST /v2/droplets', {}, 'POST /v2/droplets', {
      name: 'web',
      size: 's-1vcpu-1gb',
      image: 'debian-12',
      ssh_keys: [7],
    }),
    write('POST /v2/droplets/{droplet_id}/actions', { droplet_id: 3 }, 'POST /v2/droplets/3/actions', {
      type: 'reboot',
    }),
    write('POST /v2/account/keys', {}, 'POST /v2/account/keys', { name: 'mine', public_key: 'ssh-ed25519 AAAA' }),
    write('POST /v2/tags', {}, 'POST /v2/tags', { name: 'blue' }),
    write('POST /v2/volumes', {}, 'POST /v2/volumes', { name: 'data', size_gigabytes: 10, region: 'nyc1' }),
    write(
      'PATCH /v2/domains/{domain_name}/records/{domain_record_id}',
      { domain_name: 'example.com', domain_record_id: 9 },
      'PATCH /v2/domains/example.com/records/9',
      { type: 'A', priority: null },
    ),
  ]);
});

test.skipIf(!existsSync(DATA))("ten of Twilio's operations make the right request", { timeout: 120_000 }, () => {
  const [AccountSid, message, call] = ['AC', 'SM', 'CA'].map((start) => start + '0'.repeat(32));
  const of = (method, path, input, sent, body) => [
    `${method} /2010-04-01/Accounts/{AccountSid}/${path}`,
    { AccountSid, ...input },
    `${method} /2010-04-01/Accounts/${AccountSid}/${sent ?? path}`,
    body,
  ];
  const [To, From] = ['+15550001', '+15550002'];
  const numbers = 'To=%2B15550001&From=%2B15550002';
  return expectRequests('twilio_api_v2010.json', `Basic ${btoa(SECRET)}`, [
    of('GET', 'Balance.json', {}),
    of(
      'GET',
      'Messages.json',
      { DateSent_lt: '2025-02-01', DateSent_gt: '2025-01-01' },
      'Messages.json?DateSent%3C=2025-02-01&DateSent%3E=2025-01-01',
    ),
    of(
      'POST',
      'Messages.json',
      { body: { To, From, Body: '€5 & up' } },
      undefined,
      `${numbers}&Body=%E2%82%AC5%20%26%20up`,
    ),
    of('GET', 'Messages/{Sid}.json', { Sid: message }, `Messages/${message}.json`),
    of('DELETE', 'Messages/{Sid}.json', { Sid: message }, `Messages/${message}.json`),
    of(
      'POST',
      'Calls.json',
      { body: { To, From, StatusCallbackEvent: ['ringing', 'answered'] } },
      undefined,
      `${numbers}&StatusCallbackEvent=ringing&StatusCallbackEvent=answered`,
    ),
    of(
      'POST',
      'Calls/{Sid}.json',
      { Sid: call, body: { Status: 'completed' } },
      `Calls/${call}.json`,
      'Status=completed',
    ),
    of('GET', 'Calls.json', { Status: 'busy', PageSize: 20 }, 'Calls.json?Status=busy&PageSize=20'),
    of(
      'GET',
      'AvailablePhoneNumbers/{CountryCode}/Local.json',
      { CountryCode: 'US', AreaCode: 510, SmsEnabled: true },
      'AvailablePhoneNumbers/US/Local.json?AreaCode=510&SmsEnabled=true',
    ),
    of('POST', 'Queues.json', { body: { FriendlyName: 'help', MaxSize: 5 } }, undefined, 'FriendlyName=help&MaxSize=5'),
  ]);
});
