import { marksFolder } from '../../../catalog/discover.js';
import { FolderWatcher } from '../../../catalog/folder-watcher.js';
import type { Settings } from '../../../config/settings.js';
import { isError } from '../../../config/yaml/finding.js';
import { parentOf, SKILLS } from '../../../core/layout.js';
import type { Log } from '../../../core/log.js';
import { formatProblem } from '../../../core/problem.js';
import { type Repeating, repeat } from '../../../store/repeat.js';
import { type ClusterFolders, type FolderChange, type FolderTable, isUnder } from './folder-table.js';
import { LocalSkills, type Survey } from './local-skills.js';
import { fingerprintOf, isSameMount, type MountFingerprint, wasDeleted } from './mount-fingerprint.js';

interface PublisherOptions {
  dir: string;
  stateDir: string;
  longLived: boolean;
  log: Log;
  settings: () => Settings;
}

/** A folder as this node last saw it. */
interface Seen {
  digest: string;
  fingerprint: MountFingerprint;
  /** When it was found to be deleted. */
  goneAt?: number;
  /** What came of that: `removed` if this node took it from the cluster. */
  outcome?: 'removed' | 'kept';
}

const ROUND_MS = 100;
/** A folder that is being replaced is gone for a moment. */
const GONE_MS = 400;
/** Before it warns of an edit, a process leaves time for a server of the same project to publish it. */
const DEFER_MS = 1000;
const MAX_NAMED = 5;

/**
 * Brings this node's skills/ to the cluster, as far as the node may, and says what stays behind. A server publishes
 * the edits that it sees, and of the rest only what the cluster has never had. Any other process only seeds.
 */
export class Publisher {
  readonly #options: PublisherOptions;
  readonly #table: FolderTable;
  readonly #isServer: boolean;
  readonly #local: LocalSkills;
  readonly #seen = new Map<string, Seen>();
  readonly #pending = new Set([SKILLS]);
  #watcher: FolderWatcher | undefined;
  #rounds: Repeating | undefined;
  #round = Promise.resolve();

  constructor(options: PublisherOptions, table: FolderTable, isServer: boolean) {
    this.#options = options;
    this.#table = table;
    this.#isServer = isServer;
    const onChange = options.longLived ? this.#notice : undefined;
    this.#local = new LocalSkills(options.dir, () => options.settings().limits, options.stateDir, onChange);
  }

  async open(): Promise<void> {
    const { dir, log, longLived } = this.#options;
    if (!longLived) return this.#publishPending();
    this.#watcher = new FolderWatcher({
      dir,
      log,
      scopeOf: (folder, name) =>
        this.#skillAround(folder) ?? (!name || marksFolder(name) ? folder : `${folder}/${name}`),
      onChange: this.#notice,
    });
    await this.#publishPending();
    const options = { what: 'publish skills to the cluster', everyMs: ROUND_MS, log };
    this.#rounds = repeat(options, () => (this.#round = this.#publishPending()));
  }

  async close(): Promise<void> {
    this.#rounds?.stop();
    await this.#round.catch(() => {});
    this.#watcher?.close();
    this.#local.close();
  }

  readonly #notice = (scopes: Set<string>): void => {
    const note = (): void => scopes.forEach((scope) => this.#pending.add(scope));
    if (this.#isServer) note();
    else setTimeout(note, DEFER_MS).unref();
  };

  async #publishPending(): Promise<void> {
    if (this.#pending.size === 0) return;
    const scopes = new Set(Array.from(this.#pending, (scope) => this.#skillAround(scope) ?? scope));
    this.#pending.clear();
    try {
      const watcher = this.#watcher;
      watcher?.removeWhere((folder) => isUnder(folder, scopes));
      await this.#publish(scopes, await this.#local.survey(scopes, watcher && ((folder) => watcher.add(folder))));
    } catch (error) {
      for (const scope of scopes) this.#pending.add(scope);
      throw error;
    }
  }

  async #publish(scopes: Set<string>, survey: Survey): Promise<void> {
    const { dir } = this.#options;
    const found = new Map<string, Seen>();
    for (const [folder, digest] of survey.digests) {
      const before = this.#seen.get(folder);
      const now = { digest, fingerprint: this.#isServer ? fingerprintOf(dir, folder) : [] };
      if (before?.digest === digest && before.outcome !== 'removed') this.#seen.set(folder, now);
      else found.set(folder, now);
    }
    const deleted = this.#findDeleted(scopes, survey);
    if (found.size + deleted.length === 0) return this.#reportUnfit(survey);

    let planned = new Set<string>();
    let held: string[] = [];
    const done = await this.#table.change(async (cluster) => {
      const plan = await this.#plan(cluster, found, deleted);
      planned = new Set(plan.put.keys());
      const differs = ([folder, { digest }]: [string, Seen]): boolean => cluster.digests.get(folder) !== digest;
      held = [
        ...[...found].filter((one) => differs(one) && !plan.put.has(one[0])).map(([folder]) => folder),
        ...deleted.filter((folder) => cluster.digests.has(folder)),
      ];
      return plan;
    }, this.#local.archiveOf);

    for (const [folder, now] of found) {
      if (planned.has(folder) && !done.put.has(folder)) this.#pending.add(folder);
      else this.#seen.set(folder, now);
    }
    const removed = new Set(done.remove);
    for (const folder of [...deleted, ...removed]) {
      const seen = this.#seen.get(folder);
      if (seen) seen.outcome = removed.has(folder) ? 'removed' : 'kept';
    }
    this.#reportUnfit(survey);
    this.#report(
      done,
      held.filter((folder) => !removed.has(folder)),
    );
  }

  async #plan(cluster: ClusterFolders, found: Map<string, Seen>, deleted: string[]): Promise<FolderChange> {
    const put = new Map<string, string>();
    for (const [folder, { digest, fingerprint }] of found) {
      if (cluster.digests.get(folder) === digest) continue;
      const before = this.#seen.get(folder);
      const edited = before !== undefined && isSameMount(before.fingerprint, fingerprint);
      if (cluster.revision === 0 || (this.#isServer && (edited || !(await this.#table.everHad(folder, digest)))))
        put.set(folder, digest);
    }
    // Deleting an outdated local copy must not delete the newer version from the cluster.
    const isOurs = (folder: string): boolean => cluster.digests.get(folder) === this.#seen.get(folder)?.digest;
    return { put, remove: this.#isServer ? deleted.filter(isOurs) : [] };
  }

  /** The folders that are still deleted. One that vanished with its volume or link target stays in the cluster. */
  #findDeleted(scopes: Set<string>, { digests, refused, strays }: Survey): string[] {
    const { dir, log } = this.#options;
    // Whether a folder that cannot be read holds a skill is not known.
    const unread = new Set([...refused.keys(), ...strays.filter(isError).map(({ file }) => file)]);
    const deleted: string[] = [];
    const lost: string[] = [];
    for (const [folder, seen] of this.#seen) {
      if (seen.outcome || !isUnder(folder, scopes) || digests.has(folder) || isUnder(folder, unread)) continue;
      if (!wasDeleted(dir, seen.fingerprint)) lost.push(folder);
      else if (Date.now() - (seen.goneAt ??= Date.now()) >= GONE_MS) deleted.push(folder);
      else this.#pending.add(folder);
    }
    for (const folder of lost) this.#seen.delete(folder);
    if (lost.length > 0) {
      const message = `This node can no longer reach ${named(lost)}, so the cluster keeps what it has. "skillyard cluster push --prune" removes skills on purpose.`;
      log({ level: 'warn', message });
    }
    return deleted;
  }

  #reportUnfit({ refused, strays }: Survey): void {
    const { log } = this.#options;
    for (const [folder, reason] of refused)
      log({ level: this.#isServer ? 'error' : 'warn', message: `${folder} cannot go to the cluster. ${reason}` });
    for (const stray of this.#isServer ? strays : [])
      log({ level: isError(stray) ? 'error' : 'warn', message: formatProblem(stray) });
  }

  #report({ put, remove }: FolderChange, held: string[]): void {
    const { log } = this.#options;
    if (put.size > 0) log({ level: 'info', message: `Published ${named([...put.keys()])} to the cluster.` });
    if (remove.length > 0) log({ level: 'info', message: `Removed ${named(remove)} from the cluster.` });
    if (held.length === 0) return;
    const why = this.#isServer ? 'The cluster has moved on from that' : 'Only a server publishes by itself';
    const message = `The cluster's skills are what runs, and this project differs from them in ${named(held)}. ${why}: see "skillyard cluster status", and "skillyard cluster push".`;
    log({ level: 'warn', message });
  }

  /** The outermost one that is still there. */
  #skillAround(path: string): string | undefined {
    if (path === '') return undefined;
    const seen = this.#seen.get(path);
    return this.#skillAround(parentOf(path)) ?? (seen && !seen.outcome ? path : undefined);
  }
}

function named(folders: string[]): string {
  const more = folders.length > MAX_NAMED ? ` and ${folders.length - MAX_NAMED} more` : '';
  return folders.slice(0, MAX_NAMED).join(', ') + more;
}
