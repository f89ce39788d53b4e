import { resolve } from 'node:path';
import { Audit } from './access/audit.js';
import { DiskStore } from './access/files/disk-store.js';
import { ProjectKey } from './access/project-key.js';
import { type Catalog, openCatalog } from './catalog/catalog.js';
import type { Mirror } from './catalog/mirror.js';
import type { ProjectParts } from './catalog/parts.js';
import { Directory } from './catalog/releases/directory.js';
import { Releases } from './catalog/releases/releases.js';
import { openSettings, type SettingsFile } from './catalog/settings-file.js';
import type { RedisLink } from './cluster/redis-link.js';
import type { RuntimeOptions } from './runtime.js';
import type { Settings } from './skill/settings.js';
import { Lease } from './store/lease.js';
import { migrated, openPostgres, startSqlite } from './store/open-database.js';
import { Revisions } from './store/revisions.js';
import { openStateFolder } from './store/state-folder.js';

declare module './runtime.js' {
  interface RuntimeOptions {
    /** For authoring: in a cluster, reads the project's own folders and not the cluster's skills. */
    localSkills?: boolean;
  }
}

/** Takes what must run when the runtime closes, or fails to open. The last one added runs first. */
export type Defer = (closer: () => unknown) => void;

export interface ProjectFiles extends Pick<ProjectParts, 'dir' | 'stateDir' | 'settings' | 'shared'> {
  /** In a cluster. */
  redis: RedisLink | undefined;
  settingsFile: SettingsFile;
  /** Waits for the catalog and the store. */
  openParts(): Promise<ProjectParts>;
}

/** Opens a project in two steps, so that a sandbox process can boot during the second. */
export async function openProject(
  { dir: given, log, longLived, rehearsal, recovers, worker, localSkills }: RuntimeOptions,
  defer: Defer,
): Promise<ProjectFiles> {
  const dir = resolve(given);
  const stateDir = openStateFolder(dir);
  // The database's thread starts while the files are read.
  const sqlite = startSqlite(stateDir);
  defer(() => sqlite.close());

  const settingsFile = await openSettings({ dir, log, watch: longLived });
  defer(() => settingsFile.close());
  const settings = (): Settings => settingsFile.current;

  const cluster = rehearsal ? undefined : settings().cluster;
  if (cluster) void sqlite.close();
  const openingDb = cluster ? openPostgres(cluster.database_url, log) : migrated(sqlite);
  const openedDb = openingDb.catch(() => undefined);
  defer(async () => (await openedDb)?.close());
  const redis = cluster && new (await import('./cluster/redis-link.js')).RedisLink(cluster, log);
  defer(() => redis?.close());
  await redis?.open();
  const shared =
    redis && (await import('./cluster/shared/open-shared-state.js')).openSharedState({ redis, settings, log });
  defer(() => shared?.close());

  async function openParts(): Promise<ProjectParts> {
    const open = async (mirror?: Mirror): Promise<Catalog> => {
      const opened = await openCatalog({ dir, stateDir, settings: settingsFile, log, watch: longLived, mirror });
      defer(() => opened.close());
      return opened;
    };
    // A single machine reads its folders while its database starts.
    const own = cluster && !localSkills ? undefined : await open();
    const db = await openingDb;
    const revisions = new Revisions(db, log);
    defer(() => revisions.close());
    const role = localSkills ? 'author' : recovers && !worker ? 'server' : 'reader';
    const joined =
      cluster &&
      (await (
        await import('./cluster/catalog/join-catalog.js')
      ).joinCatalog({ dir, stateDir, longLived, log, settings, db, revisions }, role, defer));
    const catalog = own ?? (await open(joined?.mirror));
    const lease = new Lease(db, log);
    defer(() => lease.release());
    const audit = new Audit({ db, settings, log });
    defer(() => audit.close());
    const releases = new Releases(catalog, joined?.releasesDb ?? db, revisions, log);
    await releases.open();
    const directory = new Directory({ catalog, releases, settings, audit });
    // With the real key, code under test could sign tokens that the operator's services accept.
    const key = new ProjectKey(stateDir, { fromEnvironment: !rehearsal });
    const fileStore = cluster
      ? cluster.files && new (await import('./cluster/files/s3-store.js')).S3Store(cluster.files)
      : new DiskStore(stateDir);
    return {
      dir,
      stateDir,
      longLived,
      log,
      settings,
      db,
      revisions,
      lease,
      key,
      audit,
      catalog,
      releases,
      directory,
      fileStore,
      cluster,
      shared,
      blobs: joined?.blobs,
      mirror: joined?.mirror,
    };
  }

  return { dir, stateDir, settings, settingsFile, redis, shared, openParts };
}
