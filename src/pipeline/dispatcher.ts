import type { Skill } from '../core/skill.js';
import type { JobControl } from './job-hooks.js';
import type { CallExecutor } from './call-executor.js';
import type { Journal } from './journal/journal.js';
import type { Limits } from './limits/limits.js';
import type { Stage } from './stage.js';

/** The stages that decide which node runs a call, and take the call there. */
export interface Routing {
  /** Gives this node a moment to learn of the version that another node chose. */
  readonly awaitCatalog: Stage;
  /** Sends a valid call to a worker, or lets it go on here. A call that was sent away ends with `Answered`. */
  dispatch(skill: Skill): Stage;
  /** Refuses to run a skill outside its pool. */
  confine(skill: Skill): Stage;
  /** Makes a call of its own of a fallback that belongs on another node. `guard` wraps that call. */
  standIn(skill: Skill, guard: Stage): Stage;
  /** Whether the skill's processes belong on this node. */
  hosts(skill: Skill): boolean;
  /** Skips a check for a call whose sender has made it already. */
  atOrigin(check: Stage): Stage;
}

const SKIP: Stage = (next) => next;

/** On a single machine, every call runs where it was made. */
export const LOCAL_ROUTING: Routing = {
  awaitCatalog: SKIP,
  dispatch: () => SKIP,
  confine: () => SKIP,
  standIn: () => SKIP,
  hosts: () => true,
  atOrigin: (check) => check,
};

/** What a cluster adds to the path and to stored work. A single machine has none. */
export interface Dispatcher extends Routing {
  readonly limits: Limits;
  readonly jobs: JobRouter;
  readonly peers: Peers;
  /** Whether this node fires schedules and delivers events, if it recovers work at all. */
  readonly runsTriggers: boolean;
  /** Joins the cluster, once all that a call needs is wired. */
  open(): Promise<void>;
  /** Takes no more work. What it has taken drains with the other calls. */
  stopTaking(): Promise<void>;
  close(): Promise<void>;
  /** Why calls cannot be sent just now. */
  obstacle(): Promise<string | undefined>;
}

/** Messages between two nodes, each named by its lease. Any of them may be lost. */
export interface Peers {
  /** This one. */
  readonly node: string;
  /** Says whether that node was listening, or undefined where nobody can tell. */
  send(node: string, topic: string, message: unknown): Promise<boolean | undefined>;
  listen(topic: string, listener: (message: unknown, from: string) => void): void;
}

/** What a cluster decides about stored calls. */
export interface JobRouter {
  /** How many of the skill's queued calls this node may take straight from the store just now. */
  roomFor(skillId: string): number;
  /** Counts calls in and out of this node's slots. */
  occupy(change: number): void;
  /** Leaves a queued call to the workers and waits for it. Gives false if it is this node's to run. */
  handOver(callId: string): Promise<boolean>;
  /** Tells the node that runs it. */
  cancel(callId: string): void;
}

/** This node's own side. The last two are made after the dispatcher. */
export interface LocalCalls {
  journal: Journal;
  executor: () => CallExecutor;
  worker: () => JobControl;
}
