import { once } from 'node:events';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { SkillError } from '../../../core/errors.js';
import { fillIn, type PackageServer, type ProgramServer } from '../../../core/mcp-tool.js';
import type { Seal } from '../../../core/seal.js';
import type { Skill } from '../../../core/skill.js';
import { folderGrants } from '../../../sandbox/confine/linux.js';
import type { FolderSet } from '../../../sandbox/folders/folder-set.js';
import { type Death, deathByExit } from '../../../sandbox/process/death.js';
import { describeDeath } from '../../../sandbox/process/failures.js';
import type { SkillOutput } from '../../../sandbox/process/skill-output.js';
import type { ProgramTree } from '../../../sandbox/programs/program-tree.js';
import type { RunnerContext } from '../../kind.js';
import { Client } from '../client.js';
import { packageCommand, RUN_PYTHON_PACKAGE } from './package-command.js';
import { stdioChannel } from './stdio-channel.js';

/** What a reply holds beside the result. */
const REPLY_BYTES = 1024;
/** The end of its input is how a server learns that it should save and exit. */
const EXIT_MS = 1000;
/** Far more than is shown, so that a secret which comes in two chunks is still found. */
const LAST_WORDS_CHARS = 8192;

export interface ProcessOptions {
  skill: Skill;
  server: PackageServer | ProgramServer;
  secrets: Readonly<Record<string, string>>;
  seal: Seal | undefined;
  folders: FolderSet;
  output: SkillOutput;
  /** Whether it may connect just now. */
  isLive: () => boolean;
}

/** A stdio server, running in the sandbox for programs. */
export class ServerProcess {
  readonly client: Client;
  readonly tree: ProgramTree;
  /** Resolves once it has ended, for whatever reason. */
  readonly ended: Promise<void>;
  /** The end of what it has written to stderr, with secrets masked. */
  lastWords = '';
  #death: Death | undefined;

  static async start(context: RunnerContext, options: ProcessOptions): Promise<ServerProcess> {
    return new ServerProcess(await startTree(context, options), context, options);
  }

  private constructor(tree: ProgramTree, { settings }: RunnerContext, { skill, folders, output }: ProcessOptions) {
    const { child } = tree;
    const [stdin, stdout, stderr] = child.stdio as unknown as [Socket, Socket, Socket];
    const print = (text: string): void => output.onText('info', text, undefined);
    const maxBytes = settings().limits.output_bytes + REPLY_BYTES;
    this.tree = tree;
    this.client = new Client(
      (receiver) => stdioChannel({ stdin, stdout, maxBytes, onText: print, close: () => this.#stop() }, receiver),
      (data) => print(`${typeof data === 'string' ? data : JSON.stringify(data)}\n`),
    );
    // A server has only stderr for its whole log, so a line there is no warning.
    stderr.setEncoding('utf8').on('data', (text: string) => {
      print(text);
      this.lastWords = output.tail(this.lastWords + text, LAST_WORDS_CHARS);
    });
    // An idle server must not keep its host running. A request's timer does.
    for (const handle of [child, stdin, stdout, stderr]) handle.unref();
    const running = (): boolean => child.exitCode === null && child.signalCode === null;
    void folders.watch({ pid: child.pid as number, running, end: (death) => this.kill(death) });
    this.ended = Promise.allSettled([tree.ended, once(child, 'close')]).then(() => {
      output.flush();
      const death = this.#death ?? tree.death ?? deathByExit(child, this.lastWords);
      const message = `The server ${describeDeath(skill, death)}`;
      if (!this.client.ended) output.write('error', message);
      this.client.end(new SkillError(death.code, message));
    });
  }

  kill(death: Death): void {
    this.#death ??= death;
    void this.tree.end();
  }

  async #stop(): Promise<void> {
    const patience = new AbortController();
    this.tree.child.stdin?.end();
    await Promise.race([this.tree.ended, sleep(EXIT_MS, undefined, patience).catch(() => {})]);
    patience.abort();
    await this.tree.end();
  }
}

async function startTree(context: RunnerContext, options: ProcessOptions): Promise<ProgramTree> {
  const { skill, folders, secrets, isLive } = options;
  const { limits, network_policy, programs: needed = [] } = skill.manifest;
  const [snapshot, sandbox] = await Promise.all([skill.code.prepare(), context.openSandbox()]);
  const [programs, interpreter] = await Promise.all([sandbox.openPrograms(), sandbox.interpreterOf(snapshot)]);
  for (const name of needed) programs.find(name);
  const own = options.server.registry && packageCommand(snapshot.path, options.server, interpreter, limits.memory_mb);
  const scratch = programs.folders.create({ scratch: true });
  const server = fillIn(options.server, { secrets, folders: { ...folders.paths, scratch } });
  const written = folders.list.filter(({ access }) => access === 'write');
  // A folder that is only read lets nothing run, unless the server's own program lies in it.
  const runnable = folders.list
    .filter(({ path, access }) => access === 'read' && 'exec' in server && server.exec.startsWith(`${path}/`))
    .map(({ path }) => ({ path, kind: 'programs', exact: true }) as const);
  const tree = programs.start({
    argv: [...(own ? own.argv : [(server as ProgramServer).exec]), ...server.args],
    env: { ...own?.env, ...server.env },
    cwd: server.cwd ?? folders.paths.data,
    stdio: ['pipe', 'pipe', 'pipe'],
    scratch,
    memoryMb: limits.memory_mb,
    interpreter,
    read: [snapshot.path],
    write: written.map(({ path }) => path),
    fileBytes: Math.max(0, ...written.map(({ fileBytes }) => fileBytes)),
    grants: [{ path: RUN_PYTHON_PACKAGE, kind: 'file' }, ...folderGrants(folders.list, 'workspace'), ...runnable],
    allowedHosts: skill.allowedHosts,
    connectTimeoutMs: network_policy.timeout_ms,
    seal: options.seal,
    isLive,
  });
  void tree.ended.then(snapshot.pin());
  return tree;
}
