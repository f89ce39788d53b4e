import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { listen, makeCertificate } from '../egress/servers.js';
import { runCli, startServer } from '../support/cli.js';
import { makeProject, skill } from '../support/project.js';
import { hasPip, pythonSkill } from '../support/python.js';

const VALUE = 'xoxb-2718281828-Kq7vTz9mWd4R';
const BASIC = `Basic ${btoa(`me:${VALUE}`)}`;
const HAS_PROGRAMS = process.platform === 'linux' && ['curl', 'git'].every((name) => existsSync(`/usr/bin/${name}`));

/** Echoes each request, compressed. Under /repo it is a git server that wants a password. */
async function startApi(name) {
  const { cert, key, file } = makeCertificate(name);
  const seen = [];
  const { port } = await listen(
    createServer({ cert, key }, async (request, response) => {
      const { url, headers } = request;
      if (url.startsWith('/repo')) {
        if (headers.authorization !== BASIC) return response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
        return response.end(
          url.includes('/info/refs') ? `${'1'.repeat(40)}\trefs/heads/main\n` : 'ref: refs/heads/main\n',
        );
      }
      seen.push([headers.authorization, url, await text(request)].join(' ').trim());
      response
        .setHeader('x-echo', seen.at(-1))
        .setHeader('content-encoding', 'gzip')
        .end(gzipSync(seen.at(-1)));
    }),
  );
  const host = `localhost:${port}`;
  const manifest = { side_effect: false, required_secrets: ['KEY'], network_policy: { allowed_hosts: [host] } };
  return { host, url: `https://${host}`, seen, manifest, env: { NODE_EXTRA_CA_CERTS: file } };
}

async function serveSealed({ host, env }, ...files) {
  const { request } = await startServer(makeProject(...files), [], { env });
  const post = async (path, body) => (await request('POST', path, body)).body;
  expect(await post('/v1/secrets/KEY', { value: VALUE, skill: '*', host: [host] })).toMatchObject({ ok: true });
  return async (id, input) => {
    const result = await post(`/v1/skills/${id}/call`, { input });
    return result.ok ? result.output : result.error;
  };
}

test.skipIf(process.platform !== 'linux')(
  "a skill's memory, environment and replies never hold the value",
  async () => {
    const api = await startApi();
    const code = `module.exports = async ({ url }, { secrets }) => {
    const reply = await fetch(url + '/?key=' + secrets.KEY, {
      method: 'POST', body: secrets.KEY, headers: { authorization: 'Basic ' + btoa('me:' + secrets.KEY) } });
    globalThis.kept = JSON.stringify([process.env, secrets, [...reply.headers], await reply.text()]);
    return { pid: process.pid, backwards: [...kept].reverse().join('') };
  };`;
    const call = await serveSealed(api, skill('dump', code, api.manifest));
    const { pid, backwards } = await call('dump', { url: api.url });
    expect(api.seen).toEqual([`${BASIC} /?key=${VALUE} ${VALUE}`]);
    const told = [...backwards].reverse().join('');
    const [placeholder] = /xoxb-sealed\w+/.exec(told);
    expect(told).toContain(`Basic ${btoa(`me:${placeholder}`)} /?key=${placeholder} ${placeholder}`);

    const search = `import sys
found = set()
with open(f"/proc/{sys.argv[1]}/mem", "rb", 0) as memory:
    for line in open(f"/proc/{sys.argv[1]}/maps"):
        start, end = (int(each, 16) for each in line.split()[0].split("-"))
        if line.split()[1].startswith("rw"):
            memory.seek(start)
            data = memory.read(end - start)
            found |= {word for word in sys.argv[2:] if word.encode() in data}
print(*found)`;
    const words = [placeholder, VALUE.slice(5), BASIC.slice(20)];
    expect(execFileSync('python3', ['-c', search, String(pid), ...words], { encoding: 'utf8' }).trim()).toBe(
      placeholder,
    );
    expect(told + readFileSync(`/proc/${pid}/environ`)).not.toContain(VALUE);
  },
);

test("the command line proposes a seal and shows it, and another name's certificate gets nothing", async () => {
  const api = await startApi('other.example');
  const code = `module.exports = async (_, { secrets }) => (await fetch('${api.url}', { headers: { authorization: secrets.KEY } })).text();`;
  const dir = makeProject(skill('pay', code, api.manifest));
  const cli = async (line) => (await runCli(dir, line.split(' '), { stdin: VALUE, env: api.env })).stdout;
  const [, proposed] = /"skillyard (secret grant .*)"/.exec(await cli('secret set KEY --skill pay'));
  expect(await cli(proposed)).toContain(`only requests to ${api.host}`);
  expect(await cli('secret list')).toContain(`sealed to ${api.host}`);
  expect(JSON.parse(await cli('show pay --json')).sealed_secrets).toEqual({ KEY: [api.host] });
  expect(await cli('run pay')).toContain('ERR_TLS_CERT_ALTNAME_INVALID');
  expect(api.seen).toEqual([]);
});

test.skipIf(!hasPip())(
  'Python sends it with urllib, requests and httpx, and Node with axios',
  async () => {
    const api = await startApi();
    const python = `import asyncio, urllib.request, httpx, requests
def execute(input, context):
    url, key = input["url"], context.secrets["KEY"]
    urllib.request.urlopen(urllib.request.Request(url + "/?key=" + key, key.encode(), {"Authorization": "Bearer " + key}))
    options = {"auth": ("me", key), "params": {"key": key}, "data": {"key": key}}
    replies = [requests.post(url, **options), httpx.post(url, **options), asyncio.run(httpx.AsyncClient().post(url, **options))]
    return [reply.text.endswith(f"/?key={key} key={key}") for reply in replies]`;
    const node = `module.exports = async ({ url }, { secrets: { KEY: key } }) => (await require('axios').post(url,
    new URLSearchParams({ key }), { params: { key }, auth: { username: 'me', password: key } })).data.endsWith(key);`;
    const certificates = process.env.SKILLYARD_TEST_CA_CERTS;
    const env = { ...api.env, ...(certificates && { PIP_CERT: certificates }) };
    const call = await serveSealed(
      { ...api, env },
      pythonSkill('python', python, api.manifest, 'requests\nhttpx\n'),
      skill('node', node, api.manifest),
      { 'skills/node/package.json': '{"dependencies":{"axios":"^1"}}' },
    );
    expect([await call('python', { url: api.url }), await call('node', { url: api.url })]).toEqual([
      [true, true, true],
      true,
    ]);
    const sent = `${BASIC} /?key=${VALUE} key=${VALUE}`;
    expect(api.seen).toEqual([`Bearer ${VALUE} /?key=${VALUE} ${VALUE}`, sent, sent, sent, sent]);
  },
  180_000,
);

test.skipIf(!HAS_PROGRAMS)(
  'programs, a shell and a server send it',
  async () => {
    const api = await startApi();
    const program = `module.exports = async ({ url }, { secrets: { KEY } }) => {
    const { stdout } = await require('node:util').promisify(require('node:child_process').execFile)('curl', ['-sS', '-u', 'me:' + KEY, url + '/' + KEY]);
    return [stdout.endsWith(KEY), (await (await fetch(url, { headers: { authorization: KEY } })).text()).startsWith(KEY)];
  };`;
    const server = `require('node:readline').createInterface({ input: process.stdin }).on('line', async (line) => {
    const { id, method, params } = JSON.parse(line);
    const reply = (body) => id === undefined || console.log(JSON.stringify({ jsonrpc: '2.0', id, ...body }));
    if (method === 'initialize') return reply({ result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } } });
    if (method !== 'tools/call') return reply({ error: { code: -32601, message: 'Unknown.' } });
    const text = await (await fetch(params.arguments.url, { headers: { authorization: process.env.KEY } })).text();
    reply({ result: { content: [{ type: 'text', text }] } });
  });`;
    const yaml = (id, keys) => ({
      [`skills/${id}/skill.yaml`]: JSON.stringify({ id, description: 'Asks.', ...api.manifest, ...keys }),
    });
    const call = await serveSealed(
      api,
      skill('program', program, { ...api.manifest, programs: ['curl'] }),
      yaml('shell', { shell: {}, side_effect: true }),
      yaml('server', {
        input_schema: { type: 'object', properties: { url: { type: 'string' } } },
        mcp: { exec: 'node', args: ['-e', server], env: { KEY: '${secrets.KEY}' }, tool: 'ask' },
      }),
    );
    expect(await call('program', { url: api.url })).toEqual([true, true]);
    expect(JSON.stringify(await call('server', { url: api.url }))).toContain('xoxb-sealed');
    const command = `echo $KEY; curl -sS -d "$KEY" ${api.url}; echo; git ls-remote https://me:$KEY@${api.host}/repo main`;
    expect(await call('shell', { command })).toMatchObject({
      exit_code: 0,
      stdout: expect.stringMatching(/^(xoxb-sealed\w+)\n\/ \1\n1{40}\trefs\/heads\/main\n$/),
    });
    expect(api.seen).toEqual([`${BASIC} /${VALUE}`, `${VALUE} /`, `${VALUE} /`, `/ ${VALUE}`]);
    const refused = await call('shell', { command: `curl -fsS -H "signature: $(echo $KEY | md5sum)" ${api.url}/repo` });
    expect(refused.notes.join()).toContain('A signature');
  },
  120_000,
);
