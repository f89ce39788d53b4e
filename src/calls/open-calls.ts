import type { Access } from '../access/access.js';
import type { CallLog } from '../observe/call-log.js';
import type { LogTap } from '../observe/log-tap.js';
import { Metrics } from '../observe/metrics/metrics.js';
import type { ProcessWatch } from '../observe/metrics/process-watch.js';
import type { Call, Runner } from '../skill/call.js';
import type { Caller } from '../skill/caller.js';
import type { Manifest } from '../skill/manifest.js';
import type { CallResult } from '../skill/result.js';
import type { HostServices } from '../skill/services.js';
import type { Skill } from '../skill/skill.js';
import { watchClock } from '../store/future-times.js';
import { Backlog } from './backlog.js';
import type { Circuits } from './breaker/circuits.js';
import type { Dispatcher, LocalCalls } from './dispatcher.js';
import { Courier } from './events/courier.js';
import { Outbox } from './events/outbox.js';
import { Scheduler } from './events/scheduler.js';
import { createHostServices } from './host-services.js';
import { capacityOf, LEAST_SHARE } from './job-share.js';
import { JobWorker } from './job-worker.js';
import { Journal } from './journal/journal.js';
import { LogFollowers } from './log-followers.js';
import { createPath, type PathParts } from './path.js';
import { Switchboard } from './switchboard.js';

export interface CallParts extends Omit<PathParts, 'journal' | 'outbox' | 'runners' | 'circuits' | 'dispatcher'> {
  access: Access;
  callLog: CallLog;
  logs: LogTap;
  processes: ProcessWatch;
  /** Runs stored work: async calls, events, schedules, and the calls of processes that died. */
  recovers: boolean;
  createRunners: (services: HostServices) => Record<Manifest['kind'], Runner>;
  /** In a cluster. */
  createDispatcher: ((local: LocalCalls) => Dispatcher) | undefined;
  onResult: (result: CallResult) => void;
}

export interface Calls {
  switchboard: Switchboard;
  worker: JobWorker;
  dispatcher: Dispatcher | undefined;
  services: HostServices;
  metrics: Metrics;
  circuitIsOpen: (skill: Skill, caller?: Caller) => boolean;
  drain: () => Promise<void>;
}

/** Wires the path to all that sends calls down it. */
export function openCalls(parts: CallParts): Calls {
  const { db, lease, callLog, settings, log, releases, recovers } = parts;
  const journal = new Journal(db, lease, callLog, settings);
  const outbox = new Outbox(parts);
  const circuits = new WeakMap<Skill, Circuits>();
  const circuitIsOpen = (skill: Skill, caller?: Caller): boolean =>
    circuits.get(skill)?.refuses(Date.now(), caller) ?? false;
  const runningCalls = (): Call[] => [...switchboard.running].filter(({ away }) => !away);
  const metrics = new Metrics({ ...parts, circuitIsOpen, runningCalls });
  const dispatcher = parts.createDispatcher?.({ journal, switchboard: () => switchboard, worker: () => worker });
  const call: Switchboard['call'] = (request, refusal) => switchboard.call(request, refusal);
  const services = createHostServices({ ...parts, outbox, call });
  const switchboard: Switchboard = new Switchboard({
    path: createPath({ ...parts, journal, outbox, circuits, dispatcher, runners: parts.createRunners(services) }),
    journal,
    callLog,
    log,
    followers: new LogFollowers(parts.logs),
    metrics,
    tracing: parts.tracing,
    outbox,
    backlog: new Backlog(db, settings, { what: 'async calls', rows: "calls WHERE status = 'queued'" }),
    onResult(result: CallResult, { events, received }: Call): void {
      if (!received) parts.onResult(result);
      if (events) courier?.wake();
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
    switchboard,
    log,
    concurrencyOf,
    router,
    polls: recovers,
  });
  const triggers = recovers && (dispatcher?.runsTriggers ?? true);
  const courier = triggers ? new Courier(parts, call, (statement) => journal.persist([statement], false)) : undefined;
  const scheduler = courier && new Scheduler(parts, () => courier.wake());
  const clockWatch = recovers ? watchClock(db, log) : undefined;
  return {
    switchboard,
    worker,
    dispatcher,
    services,
    metrics,
    circuitIsOpen,
    async drain() {
      scheduler?.stop();
      clockWatch?.stop();
      await Promise.all([
        dispatcher?.stopTaking(),
        courier?.stop(),
        worker.stop().then(() => switchboard.drain(settings().limits.drain_ms)),
      ]);
      await dispatcher?.close();
      await outbox.subscriptions.close();
      journal.close();
    },
  };
}
