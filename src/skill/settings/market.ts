export interface MarketSettings {}

export const MARKET_DEFAULTS: MarketSettings = {};
