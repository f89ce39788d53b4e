import type { Audit } from '../../auth/audit.js';
import type { OpenRuntime, TestRuntime } from '../../authoring/testing/test-project.js';
import type { Catalog } from '../../catalog/catalog.js';
import type { ReleaseCommands } from '../../catalog/releases/release-commands.js';
import type { Releases } from '../../catalog/releases/releases.js';
import type { SkillResolver } from '../../catalog/skill-resolver.js';
import type { Log } from '../../core/log.js';
import type { Secrets } from '../../secrets/secrets.js';
import type { QueueStore } from '../../store/leased-queue.js';
import type { BlobStore, Mirror } from '../../store/mirror.js';
import type { Revisions } from '../../store/revisions.js';
import type { MarketSettings } from './settings.js';

/** What a release needs of an open project. */
export interface ProjectView {
  releases: Pick<ReleaseCommands, 'promote' | 'rollout'>;
  skills: Pick<SkillResolver, 'find'>;
}

export interface MarketOptions extends QueueStore {
  dir: string;
  stateDir: string;
  longLived: boolean;
  settings: () => MarketSettings;
  revisions: Revisions;
  audit: Audit;
  catalog: Catalog;
  releases: Releases;
  resolver: SkillResolver;
  secrets: Pick<Secrets, 'withoutValue'>;
  blobs: BlobStore | undefined;
  mirror: Mirror | undefined;
  commands: ProjectView['releases'];
  /** Whether it takes up what other processes left unfinished. */
  recovers: boolean;
  openRuntime: (
    options: Parameters<OpenRuntime>[0] | { dir: string; log: Log; longLived: boolean },
  ) => Promise<TestRuntime & ProjectView>;
}
