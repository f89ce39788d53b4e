import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { connectHttp, listeningUrl } from './http.js';

export const CLI = fileURLToPath(new URL('../../dist/bin/skillyard.cjs', import.meta.url));

/** Opens a project through the library. `call` gives the output, and throws if the call fails. */
export async function openLibrary(bench, dir) {
  const { createYard } = await import('../../dist/index.js');
  const yard = await createYard({ dir, log: () => {} });
  bench.defer(() => yard.close());
  return { yard, call: async (...args) => outputOf(await yard.call(...args)) };
}

/** Starts `skillyard serve`. Each `connect` gives one caller of its HTTP API. */
export async function startServer(bench, dir, nodeArgs = []) {
  const token = randomBytes(24).toString('hex');
  const started = bench.start([...nodeArgs, CLI, 'serve', '--port', '0', '--dir', dir], {
    SKILLYARD_ADMIN_TOKEN: token,
  });
  const url = await listeningUrl(started);
  const headers = { authorization: `Bearer ${token}` };
  const connect = () => {
    const connection = connectHttp(url, headers);
    bench.defer(connection.close);
    const send = async (id, input) => {
      const reply = await connection.send('POST', `/v1/skills/${id}/call`, { input });
      return JSON.parse(reply.body);
    };
    const attempt = (id, text) => send(id, { text });
    return {
      send,
      attempt,
      get: async (path) => JSON.parse((await connection.send('GET', path)).body),
      async echo(id, text = id) {
        return checkEcho(outputOf(await attempt(id, text)), text);
      },
    };
  };
  return { url, headers, connect, pid: started.child.pid, stop: started.stop };
}

/** The headers of a caller that has one role of the project's settings, and is no admin. */
export async function headersForRole(dir, role, user = 'bench') {
  return (await headersForUsers(dir, role, [user]))[0];
}

/** The same for many. Only the command line offers tokens, and a start of it for each would outlast the benchmark. */
export async function headersForUsers(dir, role, users) {
  const { openRuntime } = await import('../../dist/runtime/open-runtime.js');
  const { operator } = await import('../../dist/core/caller.js');
  const runtime = await openRuntime({ dir, log: () => {}, longLived: false });
  const creations = users.map((user) => runtime.access.tokens.create(operator('cli'), { user, roles: [role] }));
  const made = await Promise.all(creations).finally(() => runtime.close());
  return made.map(({ token }) => ({ authorization: `Bearer ${token}` }));
}

export async function post(url, headers, path, body) {
  const connection = connectHttp(url, headers);
  const reply = await connection.send('POST', path, body).finally(connection.close);
  if (!JSON.parse(reply.body).ok) throw new Error(`${path} failed: ${reply.body}`);
}

export function checkEcho(output, text) {
  if (output?.text !== text) throw new Error(`Sent "${text}", but got ${JSON.stringify(output)}`);
  return output;
}

function outputOf(result) {
  if (!result.ok) throw new Error(`A call failed: ${JSON.stringify(result)}`);
  return result.output;
}
