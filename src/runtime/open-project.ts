import { resolve } from 'node:path';
import { Audit } from '../auth/audit.js';
import { ProjectKey } from '../auth/project-key.js';
import { type Catalog, openCatalog } from '../catalog/catalog.js';
import type { ReadSchemas } from '../catalog/code-schemas/code-schemas.js';
import { Releases } from '../catalog/releases/releases.js';
import { SkillResolver } from '../catalog/skill-resolver.js';
import type { SettingsFile } from '../config/settings-file.js';
import { SkillError } from '../core/errors.js';
import type { Log } from '../core/log.js';
import type { Defer } from '../extensions/extension.js';
import { DiskStore } from '../files/disk-store.js';
import type { FileStore } from '../files/file-store.js';
import { KINDS } from '../kinds/kinds.js';
import type { Database } from '../store/database.js';
import { Lease } from '../store/lease.js';
import type { BlobStore, Mirror } from '../store/mirror.js';
import { migrated, openDatabase, startSqlite } from '../store/open-database.js';
import { holdProject } from '../store/project-lock.js';
import { Revisions } from '../store/revisions.js';
import type { SharedState } from '../store/shared-state.js';
import { openStateFolder } from '../store/state-folder.js';
import { backendOf, type ProjectSettings, type SharedStore } from './extensions.js';
import { openProjectSettings } from './project-settings.js';
import type { RuntimeOptions } from './runtime.js';

/** Only the wiring sees all of this. Each piece declares the few members that it needs. */
interface OpenProject {
  dir: string;
  stateDir: string;
  longLived: boolean;
  log: Log;
  settings: () => ProjectSettings;
  db: Database;
  revisions: Revisions;
  lease: Lease;
  key: ProjectKey;
  audit: Audit;
  catalog: Catalog;
  releases: Releases;
  resolver: SkillResolver;
  /** Undefined in a cluster that has no `cluster.files`. */
  fileStore: FileStore | undefined;
  clustered: boolean;
  /** These are undefined on a single machine. */
  shared: SharedState | undefined;
  blobs: BlobStore | undefined;
  /** Undefined also where the catalog reads the project's own folders. */
  mirror: Mirror | undefined;
}

interface ProjectFiles {
  stateDir: string;
  settings: () => ProjectSettings;
  cluster: SharedStore | undefined;
  settingsFile: SettingsFile;
  /** Waits for the catalog and the store. */
  openParts(readSchemas: ReadSchemas): Promise<OpenProject>;
}

/** Opens a project in two steps, so that a sandbox process can boot during the second. */
export async function openProject(
  { dir: given, log, longLived, mockNetwork, recovers, worker, localSkills }: RuntimeOptions,
  defer: Defer,
): Promise<ProjectFiles> {
  const dir = resolve(given);
  const stateDir = openStateFolder(dir);
  // The database's thread starts while the files are read.
  const sqlite = startSqlite(stateDir);
  defer(() => sqlite.close());

  const settingsFile = await openProjectSettings({
    dir,
    log,
    watch: longLived,
    records: !mockNetwork,
    isServer: Boolean(recovers) && !worker,
  });
  defer(() => settingsFile.close());
  const settings = (): ProjectSettings => settingsFile.current;

  // With the real key, code under test could sign tokens that the operator's services accept.
  const key = new ProjectKey(stateDir, { fromEnvironment: !mockNetwork });

  const backend = mockNetwork ? undefined : backendOf(settings());
  if (worker && !backend) {
    const message =
      'A worker runs the calls of a cluster, and skillyard.yaml has no "cluster:". See docs/guides/run-a-cluster.md.';
    throw new SkillError('INVALID_INPUT', message);
  }
  if (backend) void sqlite.close();
  const cluster = backend && (await backend.connect({ dir, settings, log, key }, defer));
  // A test project's database is thrown away between tests.
  const openOwn = (): Promise<Database> =>
    mockNetwork ? migrated(sqlite) : openDatabase(stateDir, settings(), sqlite);
  const openingDb = cluster ? Promise.resolve(cluster.db) : openOwn();
  const openedDb = openingDb.catch(() => undefined);
  defer(() => openedDb);

  async function readCatalog(readSchemas: ReadSchemas, mirror?: Mirror): Promise<Catalog> {
    const catalog = await openCatalog({
      dir,
      stateDir,
      kinds: KINDS,
      settings: settingsFile,
      log,
      watch: longLived,
      // A test's project holds copies, of skills from anywhere.
      sharesCode: !mockNetwork,
      mirror,
      readSchemas,
      skipsApproval: mockNetwork !== undefined,
    });
    defer(() => catalog.close());
    return catalog;
  }

  async function openParts(readSchemas: ReadSchemas): Promise<OpenProject> {
    // A single machine reads its folders while its database starts.
    const own = cluster && !localSkills ? undefined : await readCatalog(readSchemas);
    const db = await openingDb;
    if (longLived && !cluster) defer(await holdProject(dir));
    const revisions = new Revisions(db, log);
    defer(() => revisions.close());
    const basics = { dir, stateDir, longLived, log, settings, db, revisions };
    const role = localSkills ? 'author' : recovers && !worker ? 'server' : 'reader';
    const { mirror, blobs, releasesDb = db } = (await cluster?.joinCatalog(basics, role, defer)) ?? {};
    const catalog = own ?? (await readCatalog(readSchemas, mirror));
    const lease = new Lease(db, log);
    defer(() => lease.release());
    const audit = new Audit({ db, settings, log });
    defer(() => audit.close());
    const releases = new Releases(catalog, releasesDb, revisions, log);
    await releases.open();
    const resolver = new SkillResolver({ catalog, releases, settings, audit });
    const fileStore = cluster ? cluster.fileStore : new DiskStore(stateDir);
    const ofCluster = { clustered: cluster !== undefined, shared: cluster?.shared, blobs, mirror };
    return { ...basics, ...ofCluster, lease, key, audit, catalog, releases, resolver, fileStore };
  }

  return { stateDir, settings, settingsFile, cluster, openParts };
}
