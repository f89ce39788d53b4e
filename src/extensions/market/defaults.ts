export const MARKET_DEFAULTS = {
  submit: [],
  review: [],
  install: [],
  max_bytes: 32 * 1024 ** 2,
  max_open: 5,
  max_per_day: 50,
  check_ms: 300_000,
};
