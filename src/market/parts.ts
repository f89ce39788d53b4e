import type { Files } from '../access/files/files.js';
import type { OpenRuntime, StagedRuntime } from '../authoring/testing/stage.js';
import type { ProjectParts } from '../catalog/parts.js';
import type { ReleaseCommands } from '../catalog/releases/release-commands.js';
import type { Log } from '../skill/log.js';

export type TrafficCommands = Pick<ReleaseCommands, 'promote' | 'rollout'>;

export interface MarketParts extends ProjectParts {
  files?: Files;
  commands: TrafficCommands;
  /** Whether it takes up what other processes left unfinished. By default, a long-lived one does. */
  recovers?: boolean;
  openRuntime: (
    options: Parameters<OpenRuntime>[0] | { dir: string; log: Log; longLived: boolean },
  ) => Promise<StagedRuntime & { releases: TrafficCommands }>;
}
