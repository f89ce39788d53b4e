import type { Extension } from '../extension.js';
import { MARKET_DEFAULTS } from './defaults.js';
import { Market } from './market.js';
import type { MarketSettings } from './settings.js';

export const market = {
  loadSettings: async () => (await import('./settings.js')).section,
  defaults: { market: MARKET_DEFAULTS },
  open(options) {
    const market = new Market(options);
    return { api: { market }, stop: () => market.close() };
  },
} satisfies Extension<MarketSettings, ConstructorParameters<typeof Market>[0], { market: Market }>;
