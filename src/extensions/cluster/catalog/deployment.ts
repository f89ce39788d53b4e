import { Audit } from '../../../auth/audit.js';
import type { Limits } from '../../../config/settings.js';
import type { Caller } from '../../../core/caller.js';
import { SkillError } from '../../../core/errors.js';
import { SKILLS } from '../../../core/layout.js';
import type { Log } from '../../../core/log.js';
import type { Database, Statement } from '../../../store/database.js';
import { openPostgres } from '../../../store/open-database.js';
import type { ClusterSettings } from '../settings.js';
import { FolderTable } from './folder-table.js';
import { compareSkills, type FolderStatus, type Pushed, pushSkills } from './push.js';

interface DeploymentOptions {
  dir: string;
  db: Database;
  audit: Audit;
  limits: Limits;
}

const MAX_AUDITED = 20;

/** What an operator does to a cluster's skills from a project. Each change is audited in its own transaction. */
export class Deployment {
  readonly #options: DeploymentOptions;

  /** Opens the database alone: a whole runtime would seed the cluster, and fetch every skill. */
  static async open(dir: string, current: ClusterSettings, log: Log): Promise<Deployment> {
    if (!current.cluster) {
      const message = `No skillyard.yaml in ${dir} has "cluster". Add it, or name the project with --dir.`;
      throw new SkillError('INVALID_INPUT', message);
    }
    const db = await openPostgres(current.cluster.database_url, log, current);
    return new Deployment({ dir, db, audit: new Audit({ db, settings: () => current, log }), limits: current.limits });
  }

  private constructor(options: DeploymentOptions) {
    this.#options = options;
  }

  status(): Promise<FolderStatus[]> {
    const { db, dir, limits } = this.#options;
    return compareSkills(db, dir, limits);
  }

  push(actor: Caller, { prune }: { prune?: boolean }): Promise<Pushed> {
    const { db, dir, limits, audit } = this.#options;
    const record = ({ published, removed }: Pushed): Statement => {
      const folders = [...removed, ...published].slice(0, MAX_AUDITED);
      const detail = { published: published.length, removed: removed.length, folders };
      return audit.statement({ actor, action: 'cluster.pushed', subject: 'skills', detail });
    };
    return pushSkills(db, dir, limits, { prune, record });
  }

  /** `path` may leave out skills/. Gives the folder as the cluster named it. */
  async remove(actor: Caller, path: string): Promise<string> {
    const { db, audit } = this.#options;
    const folder = path.trim().replace(/^(?:\.\/)?(?:skills\/)?(.*?)\/*$/s, `${SKILLS}/$1`);
    const record = audit.statement({ actor, action: 'cluster.removed', subject: folder });
    if (await new FolderTable(db).remove(folder, [record])) return folder;
    const message = `The cluster has no ${folder}. "skillyard cluster status --json" lists its folders.`;
    throw new SkillError('NOT_FOUND', message);
  }

  async close(): Promise<void> {
    await this.#options.audit.close();
    await this.#options.db.close();
  }
}
