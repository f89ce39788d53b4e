// The far side of `real-work`: /bytes?count=N sends that many, and /weather?ms=N&city=C answers after that long.
// With &days=N, its forecast is that long.
import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http';

const forecast = (length) =>
  Array.from({ length }, (_, day) => ({ day, high: 20 + day, low: 10, sky: 'partly cloudy' }));
const DAYS = forecast(7);
let bytes = Buffer.alloc(0);

const server = createServer(({ url, headers }, response) => {
  const { pathname, searchParams } = new URL(url, 'http://localhost');
  if (pathname === '/bytes') {
    const count = Number(searchParams.get('count'));
    if (bytes.length !== count) bytes = randomBytes(count);
    return void response.end(bytes);
  }
  const body = JSON.stringify({
    city: searchParams.get('city'),
    user: headers.authorization?.split('.')[0],
    days: searchParams.has('days') ? forecast(Number(searchParams.get('days'))) : DAYS,
  });
  const answer = () => response.setHeader('content-type', 'application/json').end(body);
  const ms = Number(searchParams.get('ms'));
  if (ms > 0) setTimeout(answer, ms);
  else answer();
});
server.keepAliveTimeout = 60_000;
server.listen(0, '127.0.0.1', () => console.log(`listening on http://127.0.0.1:${server.address().port}`));
