import type { Access } from '../auth/access.js';
import type { Graphs } from '../catalog/graph.js';
import type { ReleaseCommands } from '../catalog/releases/release-commands.js';
import type { CallRequest, CallWatcher } from '../core/call.js';
import type { CallQuery, CallRecord, Page, PendingApproval, RecentCaller, Settlement } from '../core/call-record.js';
import type { Caller } from '../core/caller.js';
import type { SkillDetail, SkillListing } from '../core/listing.js';
import type { Log } from '../core/log.js';
import type { Problem } from '../core/problem.js';
import type { CallResult, Failure } from '../core/result.js';
import type { Skill } from '../core/skill.js';
import type { MockNetwork } from '../egress/mock-network.js';
import type { Files } from '../files/files.js';
import type { DeadLetters } from '../jobs/events/dead-letters.js';
import type { Documents } from '../kinds/instructions/documents.js';
import type { Servers } from '../kinds/mcp/servers.js';
import type { Peers } from '../pipeline/dispatcher.js';
import type { DataStore } from '../sandbox/folders/data-store.js';
import type { Search } from '../search/search.js';
import type { Secrets } from '../secrets/secrets.js';
import type { SharedState } from '../store/shared-state.js';
import type { Insight } from '../telemetry/insight.js';
import type { Metrics } from '../telemetry/metrics/metrics.js';
import type { Tracing } from '../telemetry/tracing/tracing.js';
import type { ExtensionApis, ProjectSettings } from './extensions.js';

export interface RuntimeOptions {
  dir: string;
  log: Log;
  /** A long-lived process follows edits and keeps spare sandbox processes. */
  longLived: boolean;
  /** A call is about to be made, so a sandbox process boots while the project opens. */
  expectsCall?: boolean;
  /** Runs async calls, and recovers the work of processes that died. */
  recovers?: boolean;
  /** Makes this a worker of a cluster. Without `pools` it runs the skills that name none. */
  worker?: { pools?: string[] | undefined; slots?: number | undefined };
  /** For authoring: in a cluster, reads the project's own folders and not the cluster's skills. */
  localSkills?: boolean;
  /** Admits callers without a token. */
  anonymous?: boolean;
  mockNetwork?: MockNetwork;
  /** For a test project: the real one, which programs must not read either. */
  hidden?: string | undefined;
}

/**
 * An open project, as transports see it. All policy is behind this interface.
 * `call` and `submit` never reject; the rest throw `SkillError`.
 */
export interface Runtime extends ExtensionApis {
  /** The project's folder, as an absolute path. */
  readonly dir: string;
  /** The last good settings. */
  readonly settings: ProjectSettings;
  readonly log: Log;
  call(request: CallRequest): Promise<CallResult>;
  /** Stores an async call, or says why not. A repeat of its key gives the first call's id. */
  submit(request: CallRequest): Promise<{ ok: true; call_id: string } | Failure>;
  readonly access: Access;
  readonly secrets: Secrets;
  readonly files: Files;
  readonly data: DataStore;
  readonly servers: Servers;
  readonly search: Search;
  readonly documents: Documents;
  readonly graphs: Graphs;
  readonly approvals: {
    /** Those that the caller may decide on, oldest first. */
    list(caller: Caller): Promise<PendingApproval[]>;
    get(caller: Caller, callId: string): Promise<PendingApproval>;
    /** Runs the call, once, and gives its record when it has ended. */
    approve(caller: Caller, callId: string): Promise<CallRecord>;
    reject(caller: Caller, callId: string, reason?: string): Promise<CallRecord>;
    /** The record, as it is now, of a call that this caller approved or rejected. */
    decided(caller: Caller, callId: string): Promise<CallRecord>;
    /** For the person at the caller's own MCP client. Refused unless `approvals.elicitation` is on. */
    answerElicitation(caller: Caller, callId: string, approved: boolean): Promise<CallRecord>;
  };
  readonly metrics: Metrics;
  /** Undefined unless the `OTEL_*` variables ask for traces. */
  readonly tracing: Tracing | undefined;
  readonly watchCalls: (watcher: CallWatcher) => void;
  readonly insight: Insight;
  /** These two are undefined on a single machine. */
  readonly shared: SharedState | undefined;
  readonly peers: Peers | undefined;
  readonly deadLetters: DeadLetters;
  /** 32 bytes from the project's key, for a transport that signs what it hands out. */
  deriveKey(purpose: string): Buffer;
  readonly skills: {
    /** Every folder that the caller may see, broken ones included, by id and version. */
    list(caller: Caller, tags?: readonly string[]): Promise<SkillListing[]>;
    show(caller: Caller, ref: string): Promise<SkillDetail>;
    /** `callable` and `find` leave out a skill until the schemas in its code are read. Undefined if none is awaited. */
    whenRead(ref?: string): Promise<void> | undefined;
    /** The current version of each skill that the caller may call, by id. `tags` keeps those with any of them. */
    callable(caller: Caller, tags?: readonly string[]): Skill[];
    /** The version that `ref` names, if the caller may call it. */
    find(caller: Caller, ref: string): Skill | undefined;
    /** Whether a call to it may change anything: by itself, by its fallback, or by the events that it emits. */
    hasEffects(skill: Skill): boolean;
    /** Fires when `callable` may have changed. Returns the function that unsubscribes. */
    onChange(listener: () => void): () => void;
    /** Builds every skill, or the one named, and loads it in the sandbox. */
    check(caller: Caller, ref?: string): Promise<{ checked: number; problems: Problem[] }>;
  };
  readonly calls: {
    /** Newest first. */
    list(caller: Caller, query: CallQuery): Promise<Page<CallRecord>>;
    get(caller: Caller, callId: string): Promise<CallRecord>;
    /** Cancels an async call. */
    cancel(caller: Caller, callId: string): Promise<CallRecord>;
    settle(caller: Caller, callId: string, settlement: Settlement): Promise<CallRecord>;
  };
  /** A bare id covers every version. */
  readonly releases: {
    enable(caller: Caller, ref: string): Promise<void>;
    disable(caller: Caller, ref: string, note?: string): Promise<void>;
    /** Returns who called it in the last 7 days. */
    deprecate(caller: Caller, ref: string, note?: string): Promise<RecentCaller[]>;
    /** 0 percent ends the rollout. */
    rollout: ReleaseCommands['rollout'];
    promote: ReleaseCommands['promote'];
  };
  /** Why calls cannot be served just now. Empty when they can. */
  obstacles(): Promise<string[]>;
  /** Refuses new calls, lets running ones finish within `limits.drain_ms`, then ends every process. */
  close(): Promise<void>;
}
