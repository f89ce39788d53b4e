import { resolve } from 'node:path';
import type { Builder } from '../build/builder.js';
import type { SettingsFile } from '../config/settings-file.js';
import type { Log } from '../core/log.js';
import type { Problem } from '../core/problem.js';
import type { Mirror } from '../store/mirror.js';
import type { CatalogEntry } from './catalog-entry.js';
import type { ReadSchemas } from './code-schemas/code-schemas.js';
import { FolderCatalog } from './folder-catalog.js';
import type { ManifestKind } from './manifest/manifest-kind.js';

export type { CatalogEntry };

export interface CatalogOptions {
  dir: string;
  stateDir: string;
  kinds: readonly ManifestKind[];
  settings: SettingsFile;
  log: Log;
  watch: boolean;
  /** Lets the skills that were written in the project import its other code. Never for a copy that is being judged. */
  sharesCode?: boolean | undefined;
  /** In a cluster, it is read in place of the project's own folders. */
  mirror?: Mirror | undefined;
  /** Without it, a skill whose schemas are in its code and not in the cache stays pending. */
  readSchemas?: ReadSchemas;
  /** Under test no call waits for approval, so a tool's `needsApproval` is no error. */
  skipsApproval?: boolean;
}

export interface Catalog {
  /** By id, then version. */
  entries(): CatalogEntry[];
  /** In ascending order. */
  versionsOf(id: string): readonly CatalogEntry[];
  /** Where a folder such as `skills/echo` lies on this machine. */
  pathOf(folder: string): string;
  /** For a kind that installs packages, and has no snapshot of its own. */
  readonly builder: Pick<Builder, 'buildPackages'>;
  /** Those that belong to no one skill. */
  readonly problems: Problem[];
  /** Waits for the schemas in code: those that a call to one skill needs, or else all. Undefined if they are known. */
  whenRead(id?: string): Promise<void> | undefined;
  /** As `whenRead` for all, but it also tries again those that failed. */
  readAgain(): Promise<void> | undefined;
  /** Checks every skill's code. It installs only the dependencies of code whose schemas are unread. */
  verify(id?: string): Promise<void>;
  /** Fires when an entry came, went or changed, or its problems did. Returns the function that unsubscribes. */
  onChange(listener: () => void): () => void;
  close(): Promise<void>;
}

export async function openCatalog(options: CatalogOptions): Promise<Catalog> {
  const catalog = new FolderCatalog({ ...options, dir: resolve(options.dir), stateDir: resolve(options.stateDir) });
  await catalog.open();
  return catalog;
}
