import type { Child } from '../launcher/child.js';
import type { Death } from '../process/death.js';
import type { TreeLaunch } from './launch-tree.js';
import type { Supervised } from './supervised.js';

const MAX_REFUSALS = 32;

export type RunningTree = Pick<
  Supervised,
  'child' | 'ended' | 'reason' | 'limit' | 'scratchShare' | 'end' | 'endOthers'
>;

/** One system's way of starting trees. */
export interface TreeLauncher {
  launch(launch: TreeLaunch): RunningTree;
  /** Ends them all. */
  close(): Promise<void>;
}

/** The last hosts that were refused to a tree, each once, the newest last. */
export class Refusals {
  readonly #targets = new Set<string>();

  add(target: string): void {
    this.#targets.delete(target);
    this.#targets.add(target);
    if (this.#targets.size > MAX_REFUSALS) this.#targets.delete(this.#targets.values().next().value as string);
  }

  take(): string[] {
    const targets = [...this.#targets];
    this.#targets.clear();
    return targets;
  }
}

/** A program and all that it starts. */
export class ProgramTree {
  /** The first process. The others end when it does. */
  readonly child: Child;
  /** A real path. The folder is removed once the tree has ended. */
  readonly scratch: string;
  /** Its `HOME` and `TMPDIR`: a short path to the scratch folder. */
  readonly home: string;
  /** Resolves once no process is left, so that nothing writes to its folders any more. */
  readonly ended: Promise<void>;
  /** What its processes may hold together. */
  readonly memoryBytes: number;
  readonly #supervised: RunningTree;
  readonly #refusals: Refusals;

  constructor(
    supervised: RunningTree,
    { scratch, home, memoryBytes }: Pick<ProgramTree, 'scratch' | 'home' | 'memoryBytes'>,
    refusals: Refusals,
  ) {
    this.memoryBytes = memoryBytes;
    this.child = supervised.child;
    this.scratch = scratch;
    this.home = home;
    this.ended = supervised.ended;
    this.#supervised = supervised;
    this.#refusals = refusals;
  }

  get scratchShare(): number {
    return this.#supervised.scratchShare;
  }

  /** Why the sandbox ended it, if it did. Certain only after `ended`. */
  get death(): Death | undefined {
    const { reason, limit } = this.#supervised;
    if (reason === undefined) return undefined;
    const what = `was ended: ${reason.charAt(0).toLowerCase()}${reason.slice(1, -1)}`;
    if (limit === 'memory') return { code: 'PROCESS_OOM', what };
    if (limit === 'processes') {
      const fix = 'Start fewer at once, or raise programs.max_processes in skillyard.yaml';
      return { code: 'PROCESS_CRASHED', what: `${what}. ${fix}` };
    }
    if (limit === undefined) return { code: 'PROCESS_CRASHED', what, external: true };
    if (!what.includes(this.scratch)) return { code: 'TOO_LARGE', what };
    const fix = 'Keep less there, or raise files.scratch_bytes in skillyard.yaml';
    return { code: 'TOO_LARGE', what: `${what.replace(this.scratch, 'the scratch folder')}. ${fix}` };
  }

  /** The hosts refused since this was last asked. A program may well succeed in spite of them. */
  takeRefusals(): string[] {
    return this.#refusals.take();
  }

  /** Kills every process at once. */
  end(): Promise<void> {
    return this.#supervised.end();
  }

  /** Kills every process but the first. */
  endOthers(): Promise<void> {
    return this.#supervised.endOthers();
  }
}
