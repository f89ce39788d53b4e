import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';

export const AUDIENCE = 'soak';

/** The value of a caller's own secret. */
export const secretOf = (user) => `key-of-${user}-2718281828`;

/** The far side of the network: an identity provider, an API that wants each caller's key, and an echo. */
export async function startMock(bench) {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keys = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const mock = createServer(async (request, response) => {
    const { url, headers } = request;
    const body = await text(request).catch(() => '');
    if (url === '/keys') return response.setHeader('content-type', 'application/json').end(keys);
    if (url === '/reset') return request.socket.destroy();
    if (url !== '/private') return response.end(body);
    response.end(headers.authorization === secretOf(body) ? `accepted ${headers.authorization}` : 'refused');
  }).listen(0, '127.0.0.1');
  // A connection that the mock closed just as it was used again would count as a wrong answer.
  mock.keepAliveTimeout = 0;
  await once(mock, 'listening');
  bench.defer(() => mock.close().closeAllConnections());
  const host = `127.0.0.1:${mock.address().port}`;
  // The server's clock runs far ahead.
  const claims = { iss: `http://${host}`, aud: AUDIENCE, exp: Math.floor(Date.now() / 1000) * 100 };
  return {
    host,
    tokenFor: (sub) => new SignJWT({ ...claims, sub }).setProtectedHeader({ alg: 'ES256' }).sign(privateKey),
  };
}
