import type { OpenRuntime, TestRuntime } from '../../authoring/testing/test-project.js';
import type { ProjectParts } from '../../catalog/parts.js';
import type { ReleaseCommands } from '../../catalog/releases/release-commands.js';
import type { Directory } from '../../catalog/skill-resolver.js';
import type { Log } from '../../core/log.js';

/** What a release needs of an open project. */
export interface ProjectView {
  releases: Pick<ReleaseCommands, 'promote' | 'rollout'>;
  skills: Pick<Directory, 'find'>;
}

export interface MarketParts extends ProjectParts {
  commands: ProjectView['releases'];
  /** Whether it takes up what other processes left unfinished. */
  recovers: boolean;
  openRuntime: (
    options: Parameters<OpenRuntime>[0] | { dir: string; log: Log; longLived: boolean },
  ) => Promise<TestRuntime & ProjectView>;
}
