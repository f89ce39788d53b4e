import type { LaunchPlan } from '../launcher/plan.js';
import type { ProcessFolder } from '../sandbox.js';

/** A program that runs skills, and all that it needs from the machine. It says nothing of how it is confined. */
export interface Interpreter {
  executable: string;
  /** Its dynamic loader and shared libraries. */
  libraries: string[];
  /** Single files that it may read. None is named twice, which would abort Node 20 under its permission model. */
  files: string[];
  /** Folders of public system data, such as time zones. */
  folders: string[];
  /** Folders whose names it may list, without reading the files. */
  listings?: string[];
  /** It needs pairs of connected local sockets, which lead nowhere else. */
  socketPairs?: boolean;
  env: Record<string, string>;
  flags(memoryMb: number): string[];
}

export interface Launch {
  script: string;
  /** The private folder. */
  folder: string;
  memoryMb: number;
  /** The one folder that it may write to, and how much that may hold. */
  scratch?: { folder: string; bytes: number } | undefined;
  folders?: readonly ProcessFolder[] | undefined;
  offline?: boolean | undefined;
  takesSockets?: boolean | undefined;
}

export interface Command {
  /** The program's path comes first. */
  argv: string[];
  env: Record<string, string>;
}

/** One system's way of confining an interpreter. */
export interface Confinement {
  /** A program to spawn, or a plan for the launcher. */
  command(launch: Launch): Command | { plan: LaunchPlan };
  /** Whether the system ends a process when its host is killed. */
  readonly endsWithHost: boolean;
  /** Loads the means to cap a running process's memory, where the system has one. It returns the cap that was set. */
  loadMemoryCap?(): Promise<(pid: number, bytes: number) => number>;
}
