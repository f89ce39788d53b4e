import type { Duplex } from 'node:stream';
import type { Child } from './launcher/child.js';
import type { Seal } from '../core/seal.js';
import type { Snapshot } from '../core/skill.js';
import type { Handover } from '../egress/handover.js';
import type { Interpreter } from './confine/confinement.js';
import type { ProgramTree } from './programs/program-tree.js';
import type { Programs } from './programs/programs.js';

/** What is fixed when a process boots. */
export interface LaunchOptions {
  /** Its heap limit. */
  memoryMb: number;
  /** Gives it a folder to write to, of this size. */
  scratchBytes?: number | undefined;
  /** Its data, and the folders that the operator has granted. */
  folders?: readonly ProcessFolder[] | undefined;
  /** It will make no connection, so it need not load certificates. */
  offline?: boolean;
  /** Where the system allows, the host hands it the sockets that it has connected, and carries none of their bytes. */
  takesSockets?: boolean;
  /** The Python to start in place of Node. */
  python?: string | undefined;
  /** It may start programs, which reach these hosts as it does. `openPrograms` must have resolved. */
  programs?: { allowedHosts: readonly string[]; connectTimeoutMs: number; seal?: Seal | undefined } | undefined;
}

/** What the operator has settled for every tree of programs. */
export interface ProgramSettings {
  /** Absolute. */
  places: readonly string[];
  /** They stay unreadable although they may lie among the programs. */
  hidden: readonly string[];
  scratchBytes: number;
  maxProcesses: number;
}

export interface ProcessFolder {
  name: string;
  /** A real path, which has been checked. */
  path: string;
  /** `remove` is for data that is over its quota: files may be read and deleted, but not written. */
  access: 'read' | 'write' | 'remove';
  /** The largest file that may be written. For data, also the quota. */
  fileBytes: number;
}

/** A way to start confined interpreters, proven on this machine. */
export interface Sandbox extends Launcher {
  /** Must have resolved before this Python is launched. Rejects if the sandbox does not hold for it. */
  provePython(executable: string): Promise<void>;
  /** The interpreter that a snapshot was built for, once the sandbox is proven for it. */
  interpreterOf(snapshot: Snapshot): Promise<Interpreter>;
  /** Rejects with `SKILL_UNAVAILABLE` if the sandbox does not hold for programs. It closes what it gives. */
  openPrograms(): Promise<Programs>;
}

export interface Launcher {
  /** Starts a guest, confined, before its skill is known. */
  launch(options: LaunchOptions): ConfinedProcess;
  /** Removes what is left of the processes' private folders. */
  close(): Promise<void>;
}

/** The interpreter and the script that make a guest. */
export interface Guest {
  interpreter: Interpreter;
  script: string;
}

export interface GuestLauncher extends Launcher {
  readonly guest: Guest;
}

/** Hears of the connections of a guest that may start programs. */
export interface TreeListener {
  isLive(): boolean;
  onRefused(target: string): void;
  onConnect(byGuest: boolean): void;
}

export interface ConfinedProcess {
  /** Its stdout and stderr are pipes. */
  readonly child: Child;
  /** Descriptor 3 of the guest. */
  readonly channel: Duplex;
  /** It was launched to take sockets. */
  readonly takesSockets?: boolean | undefined;
  /** For a guest that takes sockets, where the system allows. */
  readonly openHandover?: (() => Promise<Handover>) | undefined;
  /** The folder that it may write to, if it has one. */
  readonly scratch?: string | undefined;
  /** For a guest that may start programs. */
  readonly tree?: ProgramTree;
  /** Until it is set, the tree reaches no host. */
  listener?: TreeListener | undefined;
  /** The memory of its own that it held when last looked at, where the system tells. */
  readonly heldBytes?: number | undefined;
  /** What it held, if the sandbox ended it for filling that folder. */
  readonly overflow?: string | undefined;
  /**
   * Once the guest has booted: caps all its memory, and links the snapshot into its private folder. Returns that copy's root.
   * `skillId` is for whoever keeps account of the process.
   */
  admit(snapshot: Snapshot, skillId?: string): Promise<string>;
  /** How much of its memory cap, or of its scratch folder if that is more, the process uses: from 0 to 1, where the system tells. */
  memoryShare(): number | undefined;
}
