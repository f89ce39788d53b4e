import { beginAttempt, type Outcome, outcomeOf } from '../../core/attempt.js';
import type { Call } from '../../core/call.js';
import { type Caller, ownerOf } from '../../core/caller.js';
import { HOUR_MS } from '../../core/durations.js';
import { cancelled, messageOf, SkillError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { MANUAL } from '../../core/layout.js';
import type { Skill } from '../../core/skill.js';
import { parseRef } from '../../core/skill-ref.js';
import { type FolderSet, measureData } from '../../sandbox/folders/folder-set.js';
import { unlessCancelled } from '../../sandbox/pool/unless-cancelled.js';
import type { KindRunner, RunnerContext } from '../kind.js';
import type { ShellSection } from './check-shell.js';
import { expireWorkspaces, keepMsOf } from './expiry.js';
import { Packages, wantedBy } from './packages.js';
import { runCommand } from './run-command.js';
import type { ShellInput } from './schemas.js';
import { Session } from './session.js';
import { Sessions, type Turn } from './sessions.js';
import { openPython, type ShellPython } from './shell-python.js';
import { shows } from './shown-skills.js';
import { SkillFiles } from './skill-files.js';
import { Workspace } from './workspace.js';
import { listFiles, placeFiles, returnFiles } from './workspace-files.js';

const DEFAULT_WORKSPACE = 'default';
/** One stream of one command may take this share of the caller's quota. */
const OUTPUT_SHARE = 1 / 4;

/** Takes a call through its workspace: its turn, the lock, files in, the command, and files out. */
export class ShellRunner implements KindRunner {
  readonly #context: RunnerContext;
  readonly #sessions = new Sessions();
  readonly #packages: Packages;
  /** When each shell's workspaces were last looked through. */
  readonly #sweptAt = new Map<string, number>();
  #python: Promise<ShellPython | undefined> | undefined;
  #closed = false;

  constructor(context: RunnerContext) {
    this.#context = context;
    this.#packages = new Packages(context.catalog.builder);
  }

  run(shell: Skill, call: Call): Promise<Outcome> {
    return outcomeOf(shell, call, this.#run(shell, call));
  }

  close(): void {
    this.#closed = true;
    this.#sessions.close();
  }

  async #run(shell: Skill, call: Call): Promise<JsonObject> {
    const { caller } = call;
    const { command, skill, workspace = DEFAULT_WORKSPACE } = call.input as ShellInput;
    if (caller.anonymous && caller.session === undefined)
      throw new SkillError('UNAUTHENTICATED', 'A workspace belongs to one caller. Send a token, or a session id.');
    if (command.includes('\0')) throw new SkillError('INVALID_INPUT', "A command cannot hold a NUL. Use printf '\\0'.");
    const files = skill?.trim() ? this.#filesOf(shell, caller, skill.trim()) : undefined;
    const name = workspace.trim().normalize() || DEFAULT_WORKSPACE;
    const key = JSON.stringify([shell.id, ownerOf(caller), name]);
    return this.#sessions.inTurn(key, call, this.#context.settings().limits.queue, async (turn) => {
      const known = turn.session?.bash.isAlive ? turn.session.options : undefined;
      const isCurrent = known?.shell === shell && known.folders.isCurrent();
      const folders = isCurrent ? known.folders : await this.#context.folders.open(shell, caller);
      const place = isCurrent ? known.workspace : Workspace.named(folders.paths.data as string, name);
      const unlock = await place
        .lock(call, keepMsOf(shell))
        .catch((error: unknown) => Promise.reject(unavailable(shell, error)));
      try {
        this.#sweepIfDue(shell);
        if (!turn.session?.serves(shell, folders, files, call.attempt.secrets))
          await this.#start(turn, call, { shell, folders, workspace: place, files });
        return await this.#runIn(turn.session as Session, call);
      } finally {
        unlock();
      }
    });
  }

  /** A skill that the caller may not see is refused as one that does not exist. */
  #filesOf(shell: Skill, caller: Caller, name: string): SkillFiles {
    const { resolver, dir } = this.#context;
    const ref = parseRef(name);
    let skill: Skill;
    try {
      resolver.authorise(caller, ref.id);
      skill = resolver.find(caller, name) ?? resolver.resolve(caller, ref, undefined);
      resolver.resolve(caller, { ...ref, range: skill.version }, undefined);
    } catch (cause) {
      throw new SkillError('INVALID_INPUT', `skill: ${messageOf(cause)}`, { cause });
    }
    if (!shows(shell, skill)) {
      const message = `skill: "${shell.id}" does not show "${skill.id}". Its operator can add that to shell.skills in ${shell.folder}/skill.yaml.`;
      throw new SkillError('INVALID_INPUT', message);
    }
    const files = new SkillFiles(dir, skill);
    if (files.bundle.size > 0) return files;
    throw new SkillError(
      'INVALID_INPUT',
      `skill: "${skill.id}" has no ${MANUAL}, and so no files to show. Call it directly.`,
    );
  }

  async #start(
    turn: Turn,
    call: Call,
    place: { shell: Skill; folders: FolderSet; workspace: Workspace; files: SkillFiles | undefined },
  ): Promise<void> {
    const { shell, files } = place;
    await turn.session?.bash.end();
    turn.session = undefined;
    try {
      const programs = await this.#context.openPrograms();
      for (const name of shell.manifest.programs ?? []) programs.find(name);
      this.#python ??= openPython(programs).catch((error: unknown) => {
        this.#python = undefined;
        throw error;
      });
      const ready = Promise.all([
        this.#python,
        this.#packages.install(files?.wanted ?? { pip: '', npm: {} }),
        this.#packages.install(wantedBy(shell.manifest.shell as ShellSection)),
      ]);
      const [python, ...installed] = await unlessCancelled(ready, call.cancellation);
      if (this.#closed) throw cancelled();
      turn.session = await Session.open({ ...place, programs, python, installed, secrets: call.attempt.secrets });
    } catch (error) {
      throw unavailable(shell, error);
    }
  }

  async #runIn(session: Session, call: Call): Promise<JsonObject> {
    const { files, settings } = this.#context;
    const { workspace, folders } = session.options;
    const { data_bytes: quota, max_bytes: maxBytes } = settings().files;
    const { files: refs = [] } = call.input as ShellInput;
    const notes: string[] = [];
    if (refs.length > 0) {
      const room = Math.max(quota - (await measureData(folders.paths.data as string)), 0);
      const names = await placeFiles(files, call.caller, refs, workspace, room);
      notes.push(`Put in the workspace: ${names.join(', ')}`);
    }
    const before = await listFiles(workspace.work);
    await beginAttempt(call);
    const since = performance.now();
    const ran = await runCommand(session, call, Math.floor(Math.min(quota * OUTPUT_SHARE, maxBytes / 2)), notes);
    const sealing = ran.exit_code !== 0 && call.attempt.secrets?.seal?.explain(ran.stderr, since);
    if (sealing) notes.push(sealing);
    const after = [...(await listFiles(workspace.work))];
    const changed = after.filter(([path, { stamp }]) => before.get(path)?.stamp !== stamp);
    // A quick command is over before the watch has looked.
    if (changed.length > 0 && after.reduce((sum, [, { size }]) => sum + size, 0) > quota) {
      await session.bash.end();
      const message = `The workspace holds more than ${quota} bytes (files.data_bytes). Until it holds less, commands can only read and delete.`;
      throw new SkillError('TOO_LARGE', message, { details: { limit: 'files.data_bytes' } });
    }
    const sizes = changed.map(([path, { size }]): [string, number] => [path, size]);
    const made = await returnFiles(files, call.caller, workspace.work, sizes, notes);
    return { ...ran, files: made, ...(notes.length > 0 && { notes }) };
  }

  /** For a project that runs no server, which would do this by the clock. */
  #sweepIfDue(shell: Skill): void {
    if (performance.now() - (this.#sweptAt.get(shell.id) ?? -Infinity) < HOUR_MS) return;
    this.#sweptAt.set(shell.id, performance.now());
    void expireWorkspaces([shell], this.#context.folders.data);
  }
}

function unavailable({ id }: Skill, cause: unknown): SkillError {
  if (cause instanceof SkillError) return cause;
  return new SkillError('SKILL_UNAVAILABLE', `"${id}" could not open the workspace: ${messageOf(cause)}.`, { cause });
}
