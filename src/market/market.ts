import type { ProjectParts } from '../catalog/parts.js';
import type { Files } from '../access/files/files.js';
import type { ReleaseCommands } from '../catalog/releases/release-commands.js';

export interface MarketParts extends ProjectParts {
  files: Files;
  commands: ReleaseCommands;
  /** The yard's `openRuntime`, for testing a submission in a project of its own. */
  openRuntime: (options: never) => unknown;
}

export class Market {
  constructor(_parts: MarketParts) {}

  async close(): Promise<void> {}
}
