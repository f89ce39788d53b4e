import type { Attempt } from './attempt.js';
import type { Caller } from './caller.js';
import type { Cancellation } from './cancellation.js';
import { type ErrorBody, SkillError } from './errors.js';
import type { Json, JsonObject } from './json.js';
import type { Log } from './log.js';
import type { CallResult, Degraded, Repair } from './result.js';
import type { Indexed } from './indexed-set.js';
import type { Seal } from './seal.js';
import type { Skill } from './skill.js';

export interface Progress {
  done: number;
  total?: number;
  message?: string;
}

/** Takes the parameters of MCP's `elicitation/create`, and gives its result. */
export type Elicit = (question: JsonObject) => Promise<JsonObject>;

/** What a transport hands to the pipeline. The pipeline validates every value, so transports pass them on unchecked. */
export interface CallRequest {
  /** `id`, `id@1.2.0` or `id@^1`. */
  skill: string;
  input: unknown;
  caller: Caller;
  idempotencyKey?: string | undefined;
  /** 0 to 100, higher first. */
  priority?: number | undefined;
  sessionId?: string | undefined;
  /** A W3C `traceparent` to continue. */
  traceparent?: string | undefined;
  /** The id that a model gave this call, for its span. */
  toolCallId?: string | undefined;
  cancellation?: Cancellation | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
  /** Puts an MCP server's question to the person behind this call. Without it, the question is dismissed. */
  onElicit?: Elicit | undefined;
  /** For an admin: gets what is logged about this call and those that it invokes, until it ends. */
  onLog?: Log | undefined;
  /** The secrets of the skills that wait on this call. Its input may hold one, so its errors and log mask them. */
  invokerSecrets?: readonly GrantedSecrets[] | undefined;
  /** Refuses with `FORBIDDEN` a skill that may change anything, by itself, by its fallback or by its events. */
  readOnly?: boolean | undefined;
  /** The ids of the tools that a model was held to. A script that it wrote may call no others. */
  offered?: readonly string[] | undefined;
  lineage?: Lineage | undefined;
}

/** The origin of a call that Skillyard itself started, such as a nested call or an event. */
export interface Lineage {
  parentId?: string;
  traceId: string;
  /** The span that made the call or emitted its event. */
  traceparent?: string | undefined;
  /** The workflow step that made it, or its number among a script's calls. */
  step?: string | undefined;
  /** It is the fallback of the call that made it, and so has none of its own. */
  standsIn?: true;
  /** The ids of the skills that are waiting on this call, outermost first. */
  chain: readonly string[];
  /** How many events lie between the first call and this one. */
  eventHops: number;
  /** Of the approved call that this one runs under. */
  approval?: ApprovalScope | undefined;
}

/** All that an approved call may run: by the name that it is called by, the digest of each version that may answer. */
export type ApprovalScope = Readonly<Record<string, readonly string[]>>;

/** The secrets that one attempt gets. */
export interface GrantedSecrets {
  /** A process serves only attempts with the same identity. It changes with any value, and with the user who owns one. */
  identity: string;
  /** A sealed secret has its placeholder here, and in `shared`. */
  values: Readonly<Record<string, string>>;
  /** The secrets that belong to no user. `onInit` gets only these. */
  shared: Readonly<Record<string, string>>;
  /** Present if any is sealed. */
  seal?: Seal | undefined;
  mask(text: string): string;
  /** Masks keys and numbers too. */
  maskJson(value: Json): Json;
  maskError(error: SkillError): SkillError;
}

/** What was asked for, by whom. It never changes once the call is made. */
export interface AcceptedRequest {
  readonly id: string;
  readonly traceId: string;
  readonly toolCallId: string | undefined;
  /** The skill as the caller named it, in its two parts. */
  readonly skillId: string;
  readonly versionRange: string | undefined;
  readonly caller: Caller;
  readonly idempotencyKey: string | undefined;
  readonly priority: number;
  readonly sessionId: string | undefined;
  readonly onProgress: ((progress: Progress) => void) | undefined;
  readonly onElicit: Elicit | undefined;
  readonly onLog: Log | undefined;
  readonly invokerSecrets: readonly GrantedSecrets[] | undefined;
  /** Milliseconds since the epoch. */
  readonly startedAt: number;
  /** `queued` while an async call is being accepted, and `job` when its turn has come. */
  readonly mode: 'direct' | 'queued' | 'job';
  readonly readOnly: boolean;
  readonly offered: readonly string[] | undefined;
  readonly lineage: Lineage | undefined;
  /** The input as it was sent, before any version's repairs and defaults. */
  readonly sent: unknown;
}

/** A request on its way through the path, with what the stages have made of it so far. */
export interface Call extends AcceptedRequest, Indexed {
  /** The running or latest attempt. Before the first, one that has not begun. */
  attempt: Attempt;
  /** Attempts so far, the running one included. */
  attempts: number;
  readonly journal: JournalHandle;
  /** The span under which whatever this call starts belongs. Without tracing, the caller's. */
  traceparent: string | undefined;
  /** What a person approved for this call: an `ApprovalScope`, as it is stored. */
  approved: string | undefined;
  /** An earlier start of this run may have finished some of its steps. */
  resumed: boolean;
  cancellation: Cancellation;
  input: unknown;
  /** `input` as JSON text, once it is repaired and valid. */
  inputJson: string;
  skill: Skill | undefined;
  /** Awaited just before each attempt begins. If it rejects, the attempt ends with that error. */
  beforeBegin: (() => Promise<void>) | undefined;
  /** In a cluster: another node has the call, and writes its row. */
  away: boolean;
  /** In a cluster: the node that sent it here has counted it, and logs it unless it gets a row here. */
  received: boolean;
  repairs: Repair[] | undefined;
  degraded: Degraded | undefined;
  fallbackCause: ErrorBody | undefined;
}

/** What the store knows of a call. */
export interface JournalHandle {
  /** The call has a row already, which its result must finish. */
  hasRow: boolean;
  /** The call can be restarted from its row, so a crash or a shutdown only delays it. */
  resumable: boolean;
  /** Its side effect is recorded together with others. */
  effect: OpenEffect | undefined;
  /** The caller left while a side effect was under way, so the result is kept for its resend. */
  orphaned: boolean;
  /** For a keyed call: a digest of `sent`. */
  sentDigest: string | undefined;
}

export interface OpenEffect extends Indexed {
  readonly call: Call;
  /** The values of the row that is written if the call runs for long. */
  readonly row: (string | number | null)[];
  /** With `batch`, names the row of `effect_batches` that records it. */
  readonly owner: string;
  readonly batch: number;
}

/** Is notified of each call that this process runs. It must not throw. */
export interface CallWatcher {
  onStart(call: Call): void;
  onEnd(call: Call, result: CallResult): void;
}

/** The attempt ended with a process that other calls shared, so the fault may have been one of theirs. */
export class SharedProcessLost extends SkillError {}

/**
 * A resumable run cannot go on until another call has ended: one that waits for approval, or is of unknown outcome.
 * Its caller gets this error meanwhile, with `details.waiting`. The run is started again under the same id.
 */
export class Suspended extends SkillError {
  /** Undefined when it waits for its own approval. */
  readonly waitsFor: string | undefined;

  constructor(
    code: 'APPROVAL_REQUIRED' | 'OUTCOME_UNKNOWN',
    message: string,
    waitsFor: string | undefined,
    details: JsonObject = {},
  ) {
    super(code, message, { details: { ...details, waiting: true } });
    this.waitsFor = waitsFor;
  }
}
