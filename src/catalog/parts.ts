import type { Audit } from '../auth/audit.js';
import type { ProjectKey } from '../auth/project-key.js';
import type { Settings } from '../config/settings.js';
import type { Log } from '../core/log.js';
import type { FileStore } from '../files/file-store.js';
import type { Database } from '../store/database.js';
import type { Lease } from '../store/lease.js';
import type { BlobStore, Mirror } from '../store/mirror.js';
import type { Revisions } from '../store/revisions.js';
import type { SharedState } from '../store/shared-state.js';
import type { Catalog } from './catalog.js';
import type { Releases } from './releases/releases.js';
import type { SkillResolver } from './skill-resolver.js';

/** What an open project offers its features. Each one picks what it needs. */
export interface ProjectParts {
  dir: string;
  stateDir: string;
  longLived: boolean;
  log: Log;
  settings: () => Settings;
  db: Database;
  revisions: Revisions;
  lease: Lease;
  key: ProjectKey;
  audit: Audit;
  catalog: Catalog;
  releases: Releases;
  directory: SkillResolver;
  /** Undefined in a cluster that has no `cluster.files`. */
  fileStore: FileStore | undefined;
  clustered: boolean;
  /** These are undefined on a single machine. */
  shared: SharedState | undefined;
  blobs: BlobStore | undefined;
  /** Undefined also where the catalog reads the project's own folders. */
  mirror: Mirror | undefined;
}
