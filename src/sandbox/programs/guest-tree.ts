import { dirname } from 'node:path';
import type { Duplex } from 'node:stream';
import type { Child } from '../launcher/child.js';
import type { Snapshot } from '../../core/skill.js';
import { giveCode } from '../confine/give-code.js';
import { folderGrants } from '../confine/linux.js';
import { readUsage } from '../confine/process-usage.js';
import type { ConfinedProcess, Guest, LaunchOptions, TreeListener } from '../sandbox.js';
import type { ProgramTree } from './program-tree.js';
import type { Programs } from './programs.js';

/** Those that a tree sets for itself, and those that only spare a single process's limit on reserved memory. */
const LEFT_OUT = /^(HOME|PATH|SSL_CERT_FILE|REQUESTS_CA_BUNDLE|NODE_EXTRA_CA_CERTS|MALLOC_ARENA_MAX)$/;

/** A guest that may start programs. It is the first process of a tree, and connects as they do, with no tunnel. */
export class GuestTree implements ConfinedProcess {
  readonly child: Child;
  readonly channel: Duplex;
  readonly scratch: string;
  readonly tree: ProgramTree;
  listener: TreeListener | undefined;
  readonly #folder: string;
  #running = true;
  #admitted: Promise<unknown> | undefined;

  constructor(programs: Programs, { interpreter, script }: Guest, options: LaunchOptions) {
    const { memoryMb, programs: network, folders = [] } = options;
    const written = folders.filter(({ access }) => access === 'write');
    const folder = (this.#folder = programs.folders.create());
    try {
      this.tree = programs.start({
        argv: [interpreter.executable, ...interpreter.flags(memoryMb), script],
        env: {
          ...Object.fromEntries(Object.entries(interpreter.env).filter(([name]) => !LEFT_OUT.test(name))),
          SKILLYARD_PROGRAMS: '1',
        },
        cwd: dirname(script),
        stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
        memoryMb,
        interpreter,
        read: [folder],
        write: written.map(({ path }) => path),
        fileBytes: Math.max(0, ...written.map(({ fileBytes }) => fileBytes)),
        grants: [{ path: script, kind: 'file' }, ...folderGrants(folders, 'workspace')],
        allowedHosts: network?.allowedHosts ?? [],
        connectTimeoutMs: network?.connectTimeoutMs ?? 0,
        seal: network?.seal,
        isLive: () => this.listener?.isLive() ?? false,
        onRefused: (target) => this.listener?.onRefused(target),
        onConnect: (byGuest) => this.listener?.onConnect(byGuest),
      });
    } catch (error) {
      void programs.folders.remove(folder);
      throw error;
    }
    this.child = this.tree.child;
    this.channel = this.child.stdio[3] as Duplex;
    this.scratch = this.tree.home;
    this.child.once('exit', () => (this.#running = false));
    void this.tree.ended.then(() => this.#admitted).then(() => programs.folders.remove(folder));
  }

  get heldBytes(): number | undefined {
    return this.#running ? readUsage(this.child.pid as number)?.heldBytes : undefined;
  }

  admit(snapshot: Snapshot): Promise<string> {
    if (this.#admitted) return Promise.reject(new Error('A confined process serves one snapshot only.'));
    const admitted = giveCode(snapshot, this.#folder, () => this.#running);
    this.#admitted = admitted.catch(() => {});
    return admitted;
  }

  memoryShare(): number {
    return Math.min(1, Math.max((this.heldBytes ?? 0) / this.tree.memoryBytes, this.tree.scratchShare));
  }
}
