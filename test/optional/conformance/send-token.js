// Loaded before the suite, which has no option for a token. What it sends without `fetch` arrives as anonymous.
const plainFetch = globalThis.fetch;

globalThis.fetch = (url, init = {}) => {
  const headers = new Headers(init.headers);
  headers.set('authorization', `Bearer ${process.env.SKILLYARD_ADMIN_TOKEN}`);
  return plainFetch(url, { ...init, headers });
};
