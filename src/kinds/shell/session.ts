import { existsSync, mkdirSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { GrantedSecrets } from '../../core/call.js';
import { SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import { folderGrants } from '../../sandbox/confine/linux.js';
import type { FolderSet } from '../../sandbox/folders/folder-set.js';
import type { Death } from '../../sandbox/process/death.js';
import type { Programs } from '../../sandbox/programs/programs.js';
import type { ProcessFolder } from '../../sandbox/sandbox.js';
import { Bash } from './bash.js';
import type { Installed } from './packages.js';
import { folderVariable } from './schemas.js';
import type { ShellPython } from './shell-python.js';
import { COPY_FOLDER, removeSkillLink, type SkillFiles } from './skill-files.js';
import { virtualenvCommand, writeTools } from './tools.js';
import type { Workspace } from './workspace.js';

/** The quota is measured at intervals, so the watch goes on for this long after a command. */
const WATCH_AFTER_MS = 3000;
const RETRY_PACKAGES_MS = 60_000;
const SET_UP_MS = 30_000;

export interface SessionOptions {
  programs: Programs;
  python: ShellPython | undefined;
  shell: Skill;
  folders: FolderSet;
  workspace: Workspace;
  /** All are sealed, so the commands get placeholders. */
  secrets: GrantedSecrets | undefined;
  /** The one skill that it shows. */
  files: SkillFiles | undefined;
  /** The skill's packages, and then the shell's. */
  installed: [Installed, Installed];
}

/** The warm bash of one workspace. What it may read is fixed as it starts, so another skill needs another session. */
export class Session {
  readonly options: SessionOptions;
  readonly bash: Bash;
  /** Where the skill's read-only copy lies. */
  readonly copy: string | undefined;
  /** Set once the caller's data is over its quota, or deleted. */
  dataDeath: Death | undefined;
  readonly #stamp: string | undefined;
  readonly #inode: number;
  readonly #startedAt = performance.now();
  #watchUntil = 0;
  #watching = false;

  static async open(options: SessionOptions): Promise<Session> {
    const { programs, files, python, workspace } = options;
    const view = programs.folders.create();
    let session: Session;
    try {
      const copy = files && join(view, COPY_FOLDER, basename(files.skill.folder));
      if (copy) await files.copyTo(copy);
      for (const name of readdirSync(workspace.work)) removeSkillLink(join(workspace.work, name));
      session = new Session(options, view, copy);
    } catch (error) {
      await programs.folders.remove(view);
      throw error;
    }
    void session.bash.tree.ended.then(() => programs.folders.remove(view));
    await session.#setUp(python ? virtualenvCommand(python) : ':');
    return session;
  }

  private constructor(options: SessionOptions, view: string, copy: string | undefined) {
    const { programs, python, shell, folders, workspace, installed, secrets } = options;
    this.options = options;
    this.copy = copy;
    this.#stamp = options.files?.stamp;
    this.#inode = statSync(workspace.work).ino;
    linkNodeModules(options, view, copy);
    const data = folders.list.find(({ name }) => name === 'data') as ProcessFolder;
    const granted = folders.list.filter((folder) => folder !== data);
    const all = [...granted, ...[workspace.work, workspace.home].map((path) => ({ ...data, path }))];
    const packages = installed.flatMap(({ sitePackages, nodeModules }) => [sitePackages, nodeModules]);
    this.bash = new Bash(programs, {
      env: { ...secrets?.values, ...environmentOf(options, view, copy, granted) },
      seal: secrets?.seal,
      memoryMb: shell.manifest.limits.memory_mb,
      allowedHosts: shell.allowedHosts,
      connectTimeoutMs: shell.manifest.network_policy.timeout_ms,
      read: [view, python?.pipFolder, ...packages].filter((path) => path !== undefined),
      write: all.filter(({ access }) => access === 'write').map(({ path }) => path),
      grants: folderGrants(all, 'workspace'),
      fileBytes: Math.max(...all.map(({ fileBytes }) => fileBytes)),
      interpreter: python?.interpreter,
    });
  }

  /** Whether it has just the rights and files that a new session would get. */
  serves(shell: Skill, folders: FolderSet, files: SkillFiles | undefined, secrets?: GrantedSecrets): boolean {
    const { options } = this;
    const lacksPackages = options.installed.some(({ failures }) => failures.length > 0);
    return (
      this.bash.isAlive &&
      options.shell === shell &&
      options.folders === folders &&
      options.secrets === secrets &&
      this.#stamp === files?.stamp &&
      this.#inode === statSync(options.workspace.work).ino &&
      hasOwnNodeModules(options) &&
      !(lacksPackages && performance.now() - this.#startedAt > RETRY_PACKAGES_MS)
    );
  }

  /** Keeps the caller's quota while `work` runs. */
  async watched<Value>(work: Promise<Value>): Promise<Value> {
    this.#watchUntil = Infinity;
    if (!this.#watching) {
      this.#watching = true;
      void this.options.folders.watch({
        pid: this.bash.tree.child.pid as number,
        running: () => (this.#watching = this.bash.isAlive && performance.now() < this.#watchUntil),
        end: (death) => {
          this.dataDeath = death;
          void this.bash.end();
        },
      });
    }
    try {
      return await work;
    } finally {
      this.#watchUntil = performance.now() + WATCH_AFTER_MS;
    }
  }

  /** A full workspace cannot be set up, and must still run the command that makes room. */
  async #setUp(command: string): Promise<void> {
    let said = '';
    const collect = (chunk: Buffer): void => void (said = (said + chunk.toString()).slice(-500));
    const timer = setTimeout(() => void this.bash.end(), SET_UP_MS);
    await this.bash.run(command, collect, collect).finally(() => clearTimeout(timer));
    if (this.bash.isAlive) return;
    const message = `"${this.options.shell.id}" could not start bash. ${said}`.trim();
    throw new SkillError('SKILL_UNAVAILABLE', message, { retryable: true });
  }
}

/** Another node may have run a command since, and pointed the link at its own disk. */
function hasOwnNodeModules({ workspace, installed: [, { nodeModules }] }: SessionOptions): boolean {
  const link = join(workspace.root, 'node_modules');
  return nodeModules === undefined || (existsSync(link) && readlinkSync(link) === nodeModules);
}

/** `import` ignores NODE_PATH, and looks only in the folders above a script. */
function linkNodeModules({ workspace, installed }: SessionOptions, view: string, copy: string | undefined): void {
  const [ofSkill, ofShell] = installed.map(({ nodeModules }) => nodeModules);
  const link = (folder: string, target: string | undefined): void => {
    const path = join(folder, 'node_modules');
    mkdirSync(folder, { recursive: true });
    rmSync(path, { force: true });
    if (target) symlinkSync(target, path);
  };
  link(workspace.root, ofShell);
  link(view, ofShell);
  if (copy) link(dirname(copy), ofSkill ?? join(workspace.work, 'node_modules'));
}

function environmentOf(
  { python, workspace: { work, home }, installed }: SessionOptions,
  view: string,
  copy: string | undefined,
  granted: readonly ProcessFolder[],
): Record<string, string> {
  const { first, last } = writeTools(view, installed, copy !== undefined);
  const [virtualenv, npmPrefix] = [join(home, '.venv'), join(home, '.npm-global')];
  const list = (...paths: (string | undefined)[]): string => paths.filter(Boolean).join(':');
  return {
    ...Object.fromEntries(granted.map(({ name, path }) => [folderVariable(name), path])),
    WORKSPACE: work,
    HOME: home,
    USER: 'skill',
    PATH_START: list(join(virtualenv, 'bin'), join(npmPrefix, 'bin'), ...first),
    PATH_END: last,
    NODE_PATH: list(join(npmPrefix, 'lib/node_modules'), ...installed.map(({ nodeModules }) => nodeModules)),
    npm_config_prefix: npmPrefix,
    npm_config_update_notifier: 'false',
    // A repository above the workspace is the project's, which git would find and fail to read.
    GIT_CEILING_DIRECTORIES: dirname(work),
    ...(copy && { SKILL_DIR: copy, CLAUDE_SKILL_DIR: copy }),
    ...(python && {
      ...(python.interpreter.env.LD_LIBRARY_PATH && { LD_LIBRARY_PATH: python.interpreter.env.LD_LIBRARY_PATH }),
      VIRTUAL_ENV: virtualenv,
      READY_PACKAGES: list(...installed.map(({ sitePackages }) => sitePackages), python.pipFolder, copy),
      PYTHONUNBUFFERED: '1',
      PIP_DISABLE_PIP_VERSION_CHECK: '1',
      PIP_NO_CACHE_DIR: '1',
      UV_PYTHON_DOWNLOADS: 'never',
      MPLBACKEND: 'Agg',
    }),
  };
}
