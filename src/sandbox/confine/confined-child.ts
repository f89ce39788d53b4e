import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { dirname } from 'node:path';
import type { Duplex } from 'node:stream';
import { HANDOVER_DESCRIPTOR } from '../../core/network-messages.js';
import type { Snapshot } from '../../core/skill.js';
import type { Handover } from '../../egress/handover.js';
import type { Child, Stdio } from '../launcher/child.js';
import { startLauncher } from '../launcher/start.js';
import type { ConfinedProcess } from '../sandbox.js';
import type { Confinement, Launch } from './confinement.js';
import { giveCode } from './give-code.js';
import { pinStatFile, readUsage } from './process-usage.js';
import { MAX_ENTRIES, measureScratch } from './scratch-usage.js';

const MIB = 1024 * 1024;
/** What a process may take beyond its heap, for buffers, stacks and compiled code. */
const OFF_HEAP_MB = 256;
/** Memory that was reserved at boot and touched later, so that the host steps in only where the kernel did not. */
const SLACK_MB = 64;
const MAX_THREADS = 256;

export class ConfinedChild implements ConfinedProcess {
  readonly child: Child;
  readonly channel: Duplex;
  readonly takesSockets: boolean | undefined;
  readonly openHandover: (() => Promise<Handover>) | undefined;
  overflow: string | undefined;
  heldBytes: number | undefined;
  readonly #scratch: Launch['scratch'];
  #scratchShare = 0;
  #measuring = false;
  readonly #folder: string;
  readonly #allowanceBytes: number;
  readonly #memoryCap: ReturnType<NonNullable<Confinement['loadMemoryCap']>> | undefined;
  readonly #exited: Promise<void>;
  #running = true;
  #admitted: Promise<unknown> | undefined;
  #bootBytes: { data: number; held: number } | undefined;
  #capBytes: number | undefined;

  constructor(confinement: Confinement, launch: Launch) {
    this.child = startChild(confinement, launch);
    const { pid } = this.child;
    const unpin = pid === undefined ? undefined : pinStatFile(pid);
    this.#exited = new Promise((resolve) => {
      const end = (): void => {
        this.#running = false;
        unpin?.();
        resolve();
      };
      this.child.once(pid === undefined ? 'error' : 'exit', end);
    });
    // Node leaves out the streams when it could not make their pipes.
    if (!this.child.stdio) throw new Error('the host has too many open files');
    this.channel = this.child.stdio[3] as Duplex;
    this.takesSockets = launch.takesSockets;
    // A guest that ends before it has taken a socket resets this pipe.
    const pipe = (this.child.stdio[HANDOVER_DESCRIPTOR] as Socket | undefined)?.on('error', () => {});
    this.openHandover = pipe && (async () => (await import('./handover.js')).openHandover(pipe));
    this.#folder = launch.folder;
    this.#scratch = launch.scratch;
    this.#allowanceBytes = (launch.memoryMb + OFF_HEAP_MB) * MIB;
    // It loads while the child boots; `admit` reports a failure.
    this.#memoryCap = confinement.loadMemoryCap?.();
    this.#memoryCap?.catch(() => {});
  }

  get scratch(): string | undefined {
    return this.#scratch?.folder;
  }

  admit(snapshot: Snapshot): Promise<string> {
    if (this.#admitted) return Promise.reject(new Error('A confined process serves one snapshot only.'));
    const admitted = giveCode(
      snapshot,
      this.#folder,
      () => this.#running,
      () => this.#capMemory(),
    );
    this.#admitted = admitted.catch(() => {});
    return admitted;
  }

  memoryShare(): number | undefined {
    if (this.#bootBytes === undefined) return undefined;
    const usage = this.#usage();
    if (usage === undefined) return undefined;
    // From the size at boot, since newer Nodes start with hundreds of megabytes reserved and untouched.
    const share =
      this.#capBytes === undefined
        ? (usage.heldBytes - this.#bootBytes.held) / this.#allowanceBytes
        : (usage.dataBytes - this.#bootBytes.data) / Math.max(1, this.#capBytes - this.#bootBytes.data);
    return Math.min(1, Math.max(0, share, this.#scratchShare));
  }

  /** Names a bound that the process has passed and that no limit of the kernel holds it to. */
  excess(): string | undefined {
    const usage = this.#usage();
    if (usage === undefined || this.#bootBytes === undefined) return undefined;
    if (usage.threads > MAX_THREADS) return `more than ${MAX_THREADS} threads`;
    const over = usage.heldBytes - this.#bootBytes.held > this.#allowanceBytes + SLACK_MB * MIB;
    return over ? `more than ${this.#allowanceBytes / MIB} MB of memory` : undefined;
  }

  /** Ends the process if its scratch folder holds too much. The kernel bounds only each single file. */
  async patrolScratch(): Promise<void> {
    const { pid } = this.child;
    if (!this.#scratch || this.#measuring || !this.#admitted || pid === undefined) return;
    const { folder, bytes } = this.#scratch;
    this.#measuring = true;
    this.#scratchShare = (await measureScratch(folder, pid)) / bytes;
    this.#measuring = false;
    // A process that is ending has no memory left, and cannot be measured.
    if (this.#scratchShare <= 1 || !this.#running || this.#usage()?.dataBytes === 0) return;
    this.overflow = `more than ${bytes} bytes (files.scratch_bytes) or ${MAX_ENTRIES} files in its scratch folder`;
    this.child.kill('SIGKILL');
  }

  /** Resolves once the process has ended and nothing writes to its folder any more. */
  async finished(): Promise<void> {
    await this.#exited;
    await this.#admitted;
  }

  async #capMemory(): Promise<void> {
    const cap = await this.#memoryCap;
    const usage = this.#usage();
    if (usage) this.#bootBytes = { data: usage.dataBytes, held: usage.heldBytes };
    if (cap === undefined) return;
    if (!usage?.dataBytes) throw new Error(this.#running ? 'its memory cannot be measured' : 'it has ended');
    this.#capBytes = cap(this.child.pid as number, usage.dataBytes + this.#allowanceBytes);
  }

  /** The id of a process that has ended may already be another's. */
  #usage(): ReturnType<typeof readUsage> {
    const usage = this.#running && this.child.pid !== undefined ? readUsage(this.child.pid) : undefined;
    this.heldBytes = usage?.heldBytes;
    return usage;
  }
}

function startChild(confinement: Confinement, launch: Launch): Child {
  const command = confinement.command(launch);
  // Above the private folder lies the project's package.json, which Node 26 would try to read as it boots.
  const cwd = dirname(launch.script);
  const stdio: Stdio = ['ignore', 'pipe', 'pipe', 'pipe'];
  if ('plan' in command) return startLauncher(command.plan, cwd, launch.takesSockets ? [...stdio, 'pipe'] : stdio);
  const [program = '', ...args] = command.argv;
  // A session of its own has no terminal to read, and misses the Ctrl-C that is meant for the host.
  const detached = process.platform !== 'win32';
  return spawn(program, args, { cwd, env: command.env, stdio, detached, windowsHide: true });
}
