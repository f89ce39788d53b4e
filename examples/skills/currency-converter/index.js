export default async function execute(input, context) {
  const from = input.from.toUpperCase();
  const to = input.to.toUpperCase();
  const quote = from === to ? { rate: 1 } : await cachedQuote(from, to, context);
  // Fifteen digits drop the noise of binary fractions, as in 3 * 1.1.
  const converted = Number((input.amount * quote.rate).toPrecision(15));
  return { from, to, amount: input.amount, converted, ...quote };
}

async function cachedQuote(from, to, context) {
  const key = `${from}/${to}`;
  const cached = await context.cache.get(key);
  if (cached) return cached;
  const quote = await fetchQuote(from, to, context);
  await context.cache.set(key, quote, context.config.cache_seconds);
  return quote;
}

async function fetchQuote(from, to, { config, signal }) {
  const url = `${config.api_base_url.replace(/\/$/, '')}/rates?base=${from}&quotes=${to}`;
  const response = await fetch(url, { signal });
  const body = await response.text();
  const { status } = response;
  if (!response.ok && status !== 404 && status !== 422) {
    const retryable = status >= 500 || status === 408 || status === 429;
    throw Object.assign(new Error(`The rates service answered ${status}.`), { retryable });
  }
  const found = response.ok ? JSON.parse(body).find(({ quote }) => quote === to) : undefined;
  if (!found) {
    // This code marks the caller's mistake: it is not retried, and does not trip the breaker.
    const error = new Error(`The rates service has no rate from ${from} to ${to}. Check both currency codes.`);
    throw Object.assign(error, { code: 'INVALID_INPUT' });
  }
  return { rate: found.rate, date: found.date };
}
