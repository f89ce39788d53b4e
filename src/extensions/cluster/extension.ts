import { MINUTE_MS } from '../../core/durations.js';
import { LEASE_MS } from '../../store/lease.js';
import type { Extension } from '../extension.js';
import type { Cluster } from './join-cluster.js';
import type { ClusterSettings } from './settings.js';

export const cluster = {
  loadSettings: async () => (await import('./settings.js')).section,
  storedTimes: [{ table: 'workers', column: 'expires_at', aheadMs: MINUTE_MS, graceMs: LEASE_MS }],
  backend: ({ cluster: config }) =>
    config && {
      loadChecks: async (all) => (await import('./checks.js')).checksOf(config, all),
      connect: async (options, defer) => (await import('./join-cluster.js')).joinCluster(config, options, defer),
    },
} satisfies Extension<ClusterSettings, unknown, unknown, Cluster>;
