import type { Access } from '../auth/access.js';
import type { ProjectKey } from '../auth/project-key.js';
import type { Call } from '../core/call.js';
import type { Caller } from '../core/caller.js';
import type { CallResult } from '../core/result.js';
import type { Skill } from '../core/skill.js';
import { EventWorker } from '../jobs/events/event-worker.js';
import { Outbox } from '../jobs/events/outbox.js';
import { Scheduler } from '../jobs/events/scheduler.js';
import { capacityOf, LEAST_SHARE } from '../jobs/job-share.js';
import { JobWorker } from '../jobs/job-worker.js';
import { BacklogLimit } from '../pipeline/backlog.js';
import type { Breaker } from '../pipeline/breaker/breaker.js';
import { CallExecutor } from '../pipeline/call-executor.js';
import { type Dispatcher, LOCAL_ROUTING, type LocalCalls } from '../pipeline/dispatcher.js';
import { createHostServices } from '../pipeline/host-services.js';
import { Journal } from '../pipeline/journal/journal.js';
import { localLimits } from '../pipeline/limits/limits.js';
import { LogFollowers } from '../pipeline/log-followers.js';
import { createPath, type PathOptions } from '../pipeline/path.js';
import { type CountRead, limitReadRate } from '../pipeline/stages/rate-limit.js';
import type { HostServices } from '../pipeline/runner-services.js';
import { type StoredTime, watchClock } from '../store/future-times.js';
import type { Lease } from '../store/lease.js';
import type { Mirror } from '../store/mirror.js';
import type { SharedState } from '../store/shared-state.js';
import type { CallLog } from '../telemetry/call-log.js';
import type { LogTap } from '../telemetry/log-tap.js';
import { Metrics } from '../telemetry/metrics/metrics.js';
import type { ProcessWatch } from '../telemetry/metrics/process-watch.js';

export interface OpenCallsOptions extends Omit<PathOptions, 'journal' | 'outbox' | 'limits' | 'breakers' | 'routing'> {
  access: Access;
  callLog: CallLog;
  logs: LogTap;
  storedTimes: StoredTime[];
  clustered: boolean;
  key: ProjectKey;
  lease: Lease;
  shared: SharedState | undefined;
  mirror: Mirror | undefined;
  processes: ProcessWatch;
  /** Runs stored work: async calls, events, schedules, and the calls of processes that died. */
  recovers: boolean;
  /** In a cluster. */
  createDispatcher: ((local: LocalCalls) => Dispatcher) | undefined;
  onResult: (result: CallResult) => void;
}

export interface OpenedCalls {
  executor: CallExecutor;
  worker: JobWorker;
  dispatcher: Dispatcher | undefined;
  services: HostServices;
  metrics: Metrics;
  countRead: CountRead;
  circuitIsOpen: (skill: Skill, caller?: Caller) => boolean;
  drain: () => Promise<void>;
}

/** Wires the path to all that sends calls down it. */
export function openCalls(parts: OpenCallsOptions): OpenedCalls {
  const { db, lease, callLog, settings, log, releases, recovers } = parts;
  const journal = new Journal(parts, callLog);
  const outbox = new Outbox(parts);
  const breakers = new WeakMap<Skill, Breaker>();
  const circuitIsOpen = (skill: Skill, caller?: Caller): boolean =>
    breakers.get(skill)?.circuits.refuses(Date.now(), caller) ?? false;
  const runningCalls = (): Call[] => [...executor.running].filter(({ away }) => !away);
  const metrics = new Metrics({ ...parts, circuitIsOpen, runningCalls });
  const dispatcher = parts.createDispatcher?.({ journal, executor: () => executor, worker: () => worker });
  const limits = dispatcher?.limits ?? localLimits();
  const call: CallExecutor['call'] = (request, refusal) => executor.call(request, refusal);
  const services = createHostServices({ ...parts, outbox, journal, call });
  const executor: CallExecutor = new CallExecutor({
    path: createPath({
      ...parts,
      journal,
      outbox,
      breakers,
      limits,
      routing: dispatcher ?? LOCAL_ROUTING,
    }),
    journal,
    callLog,
    log,
    followers: new LogFollowers(parts.logs),
    metrics,
    tracing: parts.tracing,
    outbox,
    backlog: new BacklogLimit(db, settings, { what: 'async calls', rows: "calls WHERE status = 'queued'" }),
    onResult(result: CallResult, { attempt, received }: Call): void {
      if (!received) parts.onResult(result);
      if (attempt.events) eventWorker?.wake();
    },
  });
  const concurrencyOf = (id: string): number => {
    const skill = releases.get(id)?.current.skill;
    if (!skill) return LEAST_SHARE;
    // One call at a time finds out when a circuit closes, and lets other versions and the fallback through.
    return circuitIsOpen(skill) && !skill.manifest.fallback_skill_id
      ? 1
      : capacityOf(skill.manifest, settings().limits);
  };
  const router = dispatcher?.jobs;
  const worker: JobWorker = new JobWorker({
    db,
    lease,
    journal,
    executor,
    log,
    concurrencyOf,
    router,
    polls: recovers,
  });
  const triggers = recovers && (dispatcher?.runsTriggers ?? true);
  const eventWorker = triggers
    ? new EventWorker(parts, call, (statement) => journal.persist([statement], false))
    : undefined;
  const scheduler = eventWorker && new Scheduler(parts, () => eventWorker.wake());
  const clockWatch = recovers ? watchClock(db, log, parts.storedTimes) : undefined;
  return {
    executor,
    worker,
    dispatcher,
    services,
    countRead: limitReadRate(settings, limits),
    metrics,
    circuitIsOpen,
    async drain() {
      scheduler?.stop();
      clockWatch?.stop();
      await Promise.all([
        dispatcher?.stopTaking(),
        eventWorker?.stop(),
        worker.stop().then(() => executor.drain(settings().limits.drain_ms)),
      ]);
      await dispatcher?.close();
      await outbox.subscriptions.close();
      journal.close();
    },
  };
}
