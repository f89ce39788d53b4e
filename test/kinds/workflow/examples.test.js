import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startMock } from '../../support/mock-server.js';
import { openProject } from '../../support/runtime.js';
import { exampleProject } from './projects.js';

const instant = { details: { air_temperature: 9, wind_speed: 4 } };
const ANSWERS = {
  '/geocode/search': { results: [{ name: 'Oslo', country: 'Norway', latitude: 59.91273, longitude: 10.74609 }] },
  '/weather-now/forecast': { current: { temperature_2m: 10, wind_speed_10m: 3.2 } },
  '/weather-now-backup/compact': { properties: { timeseries: [{ data: { instant } }] } },
  '/air-quality/air-quality': { current: { european_aqi: 21 } },
  '/currency-converter/rates': [{ date: '2026-01-02', base: 'USD', quote: 'NOK', rate: 10.5 }],
};

test('the example workflows', async () => {
  const down = new Set();
  const booked = new Map();
  const mock = await startMock(async (request, response) => {
    const [path] = request.url.split('?');
    if (down.has(path.split('/')[1])) return response.writeHead(503).end();
    if (request.method === 'GET') return response.end(JSON.stringify(ANSWERS[path]));
    const { account, cents } = await json(request);
    if (account === 'closed') return response.writeHead(422).end('{"error":"the account is closed"}');
    const key = request.headers['idempotency-key'];
    // The first answer to each entry is lost.
    if (!booked.has(key)) return booked.set(key, [account, cents]) && request.socket.destroy();
    return response.end(JSON.stringify({ entry: booked.size }));
  });
  const ids = [...Object.keys(ANSWERS).map((path) => path.split('/')[1]), 'ledger-post'];
  const { call } = await openProject(exampleProject(['weather', 'ledger', 'currency-converter'], mock, ids));

  const city = 'Oslo';
  const trip = { city, home_currency: 'USD', local_currency: 'NOK' };
  const brief = { place: 'Oslo, Norway', celsius: 10, exchange_rate: 10.5 };
  expect((await call('forecast', { city, unit: 'fahrenheit' })).output).toEqual({
    text: 'Oslo, Norway: 50 °F, with wind at 3 m/s.',
    celsius: 10,
    source: 'Open-Meteo',
  });
  expect((await call('trip-brief', trip)).output).toEqual({ ...brief, air_quality_index: 21 });

  down.add('air-quality');
  const partial = await call('trip-brief', trip);
  expect([partial.output, partial.degraded.reason]).toEqual([brief, 'partial']);

  down.add('weather-now');
  expect(await call('forecast', { city })).toMatchObject({
    output: { celsius: 9, source: 'MET Norway' },
    degraded: { reason: 'fallback', steps: [{ step: 'now', skill: 'weather-now-backup' }] },
  });

  expect((await call('transfer', { from: 'a', to: 'b', cents: 5 })).output).toEqual({ debit: 1, credit: 2 });
  expect((await call('transfer', { from: 'a', to: 'closed', cents: 7 })).error.message).toMatch(
    /closed\. Undone: debit/,
  );
  expect([...booked.values()].join(' ')).toBe('a,-5 b,5 a,-7 a,7');
});
