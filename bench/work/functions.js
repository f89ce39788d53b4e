// The functions that benchmarks give to both servers. Each is copied into a skill as text, so it stands alone.

const object = (properties) => ({ type: 'object', properties, required: Object.keys(properties) });
const text = { type: 'string' };
const count = { type: 'integer' };

export const FUNCTIONS = {
  echo: {
    input: object({ text }),
    execute: async (input) => ({ text: input.text }),
  },
  download: {
    input: object({ url: text }),
    execute: async ({ url }) => {
      const reply = await fetch(url);
      return { bytes: (await reply.arrayBuffer()).byteLength };
    },
  },
  wrapper: {
    input: object({ url: text, city: text }),
    execute: async ({ url, city }, { secrets }) => {
      const headers = { authorization: secrets.API_KEY };
      const reply = await fetch(`${url}&city=${encodeURIComponent(city)}`, { headers });
      if (!reply.ok) throw new Error(`The API answered ${reply.status}.`);
      const { user, days, ...place } = await reply.json();
      return { city: place.city, user, warmest: Math.max(...days.map(({ high }) => high)) };
    },
  },
  relay: {
    input: object({ url: text, city: text, days: count }),
    execute: async ({ url, city, days }, { secrets }) => {
      const headers = { authorization: secrets.API_KEY };
      const reply = await fetch(`${url}?${new URLSearchParams({ city, days })}`, { headers });
      if (!reply.ok) throw new Error(`The API answered ${reply.status}.`);
      return reply.json();
    },
  },
  group: {
    input: object({ rows: count, seed: count }),
    execute: async ({ rows, seed }) => {
      const line = (_, id) => `${id},region-${(id * 31 + seed) % 50},item ${id % 977},${(id * 7 + seed) % 1000}.25`;
      const sales = Array.from({ length: rows }, line)
        .join('\n')
        .split('\n')
        .map((row) => row.split(','))
        .map(([id, region, item, amount]) => ({ id: Number(id), region, item, amount: Number(amount) }));
      const regions = new Map();
      for (const sale of sales) (regions.get(sale.region) ?? regions.set(sale.region, []).get(sale.region)).push(sale);
      return [...regions].map(([region, own]) => ({
        region,
        sales: own.length,
        total: own.reduce((sum, { amount }) => sum + amount, 0),
      }));
    },
  },
  rows: {
    input: object({ rows: count, first: count }),
    execute: async ({ rows, first }) => ({
      rows: Array.from({ length: rows }, (_, index) => ({
        id: first + index,
        name: `Customer ${first + index}`,
        email: `customer${first + index}@example.com`,
        balance: index * 1.25,
        active: index % 3 > 0,
      })),
    }),
  },
};
