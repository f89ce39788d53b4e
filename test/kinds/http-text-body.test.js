import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { startYard } from '../support/yard.js';
import { startRecorder } from './http-recorder.js';

const BREAKS_JSON = 'a\\", "admin": true, "b": "\n';
const CASES = [
  ['application/json', '{"a\\"": "${input.text}"}', BREAKS_JSON, `{"a\\"": ${JSON.stringify(BREAKS_JSON)}}`],
  ['Application/Vnd.API+JSON; v=1', '{"n": ${input.text}}', '1, "admin": true', '{"n": "1, \\"admin\\": true"}'],
  ['application/x-ndjson', '{"n": ${input.text}}\n', '[1,\n2]', '{"n": [1, 2]}\n'],
  ['text/xml', '<a b="${input.text}"/>', '"/><c>&', '<a b="&#34;/&#62;&#60;c&#62;&#38;"/>'],
  ['application/soap+xml', '<![CDATA[${input.text}]]>', ']]><c>', '<![CDATA[]]>]]&#62;&#60;c&#62;<![CDATA[]]>'],
  ['text/xml', '<![CDATA[${input.text}]]>', 'A & B', '<![CDATA[A & B]]>'],
  ['application/x-www-form-urlencoded', 'a=${input.text}', '1&admin=1', 'a=1%26admin%3D1'],
  ['text/plain', 'Say ${input.text} $${HOME}', '<"&>', 'Say <"&> ${HOME}'],
  ['text/xml', '${input.text}', '<whole/>', '<whole/>'],
];

test('a value within the text of a body stays one value of that content type', async () => {
  const { url, host, seen } = await startRecorder();
  const skills = CASES.map(([type, body], index) => ({
    [`skills/post-${index}/skill.yaml`]: stringify({
      id: `post-${index}`,
      description: 'Posts a text.',
      network_policy: { allowed_hosts: [host] },
      http: { method: 'POST', url, headers: { 'Content-Type': type }, body },
    }),
  }));
  const { yard } = await startYard(...skills);
  for (const [index, [, , text, sent]] of CASES.entries()) {
    expect(await yard.call(`post-${index}`, { text })).toMatchObject({ ok: true });
    expect(String(seen.at(-1).body)).toBe(sent);
  }
});
