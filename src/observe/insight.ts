import type { ProjectParts } from '../catalog/parts.js';
import type { LogTap } from './log-tap.js';

export interface InsightParts extends ProjectParts {
  logs: LogTap;
  flushLog: () => Promise<void>;
  /** Only a server sends alerts. */
  recovers: boolean;
}

export class Insight {
  constructor(_parts: InsightParts) {}

  /** The last known health score, for breaking ties in search. */
  readonly scoreOf = (_id: string): number | undefined => undefined;

  async close(): Promise<void> {}
}
