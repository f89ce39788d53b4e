import { createHmac } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { startMock } from '../support/mock-server.js';

export const SECRET = 'signing-secret';
export const TOKEN = 'robot-token';

const hmac = (key, message, encoding) => createHmac('sha256', key).update(message).digest(encoding);
const robot = { gapMs: 3000, textOf: (json) => json.text.content, answer: (errcode) => ({ errcode }) };

/** Each service's rules. `gapMs` is its rate limit as an even pace, which is the strictest reading. */
const RULES = {
  webhook: {
    signed: ({ headers, raw }) =>
      headers['x-skillyard-signature'] === `v1=${hmac(SECRET, `${headers['x-skillyard-timestamp']}.${raw}`, 'hex')}`,
    textOf: (json) => json.text,
  },
  slack: { gapMs: 1000, maxBytes: 4000, textOf: (json) => json.text },
  feishu: {
    gapMs: 600,
    maxBytes: 20_000,
    signed: ({ json }) =>
      Math.abs(json.timestamp - Date.now() / 1000) < 3600 &&
      json.sign === hmac(`${json.timestamp}\n${SECRET}`, '', 'base64'),
    textOf: (json) => json.content.text,
    answer: (code) => ({ code }),
  },
  dingtalk: {
    ...robot,
    maxBytes: 20_000,
    signed: ({ query }) =>
      Math.abs(query.get('timestamp') - Date.now()) < 3_600_000 &&
      query.get('sign') === hmac(SECRET, `${query.get('timestamp')}\n${SECRET}`, 'base64'),
  },
  wecom: { ...robot, maxBytes: 2048 },
};

/** Refuses its first `outages` messages, repeating the URL as it does. A broken rule goes to `violations`. */
export async function startService(type, { outages = 0 } = {}) {
  const { gapMs = 0, maxBytes = Infinity, signed, textOf, answer } = RULES[type];
  const service = { texts: [], alerts: [], violations: [] };
  let freeAt = 0;
  const { url } = await startMock(async (request, response) => {
    const raw = await text(request);
    const json = JSON.parse(raw);
    const query = new URL(request.url, 'http://mock').searchParams;
    const broken = Object.entries({
      token: query.get('key') !== TOKEN,
      rate: Date.now() < freeAt,
      size: Buffer.byteLength(textOf(json)) > maxBytes,
      signature: signed && !signed({ headers: request.headers, raw, json, query }),
    }).flatMap(([rule, is]) => (is ? [rule] : []));
    service.violations.push(...broken);
    const refused = broken.length > 0 || outages-- > 0;
    freeAt = Date.now() + (refused && !answer ? 2000 : gapMs);
    if (!refused) {
      service.texts.push(textOf(json));
      service.alerts.push(...(json.alerts ?? []));
    }
    if (answer) response.end(JSON.stringify({ ...answer(refused ? 45009 : 0), errmsg: request.url }));
    else response.writeHead(refused ? 429 : 200, { 'retry-after': '2' }).end(request.url);
  });
  return { ...service, channel: { type, url: `${url}/send?key=${TOKEN}`, ...(signed && { secret: SECRET }) } };
}
