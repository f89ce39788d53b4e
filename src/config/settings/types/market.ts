export interface MarketSettings {
  market: {
    /** Names of roles. Admins need not be listed. */
    submit: string[];
    review: string[];
    install: string[];
    /** One package, packed or unpacked. */
    max_bytes: number;
    /** These two are for each caller. */
    max_open: number;
    max_per_day: number;
    /** All tests of one submission. */
    check_ms: number;
  };
}

export const MARKET_DEFAULTS: MarketSettings = {
  market: {
    submit: [],
    review: [],
    install: [],
    max_bytes: 32 * 1024 * 1024,
    max_open: 5,
    max_per_day: 50,
    check_ms: 300_000,
  },
};
