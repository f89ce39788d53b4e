import type { Audit } from '../auth/audit.js';
import type { Catalog } from '../catalog/catalog.js';
import type { Releases } from '../catalog/releases/releases.js';
import type { SkillResolver } from '../catalog/skill-resolver.js';
import type { Settings } from '../config/settings.js';
import type { Runner } from '../core/attempt.js';
import type { Log } from '../core/log.js';
import type { Skill } from '../core/skill.js';
import type { Files } from '../files/files.js';
import type { Secrets } from '../secrets/secrets.js';
import type { Database } from '../store/database.js';
import type { Tracing } from '../telemetry/tracing/tracing.js';
import type { Breaker } from './breaker/breaker.js';
import type { Routing } from './dispatcher.js';
import type { EventOutbox } from './job-hooks.js';
import type { Journal } from './journal/journal.js';
import type { Limits } from './limits/limits.js';
import type { Semaphore } from './limits/semaphore.js';
import { chain, type Handler } from './stage.js';
import { admit } from './stages/admit.js';
import { approval } from './stages/approval.js';
import { authorise } from './stages/authorise.js';
import { awaitSchemas } from './stages/await-schemas.js';
import { awaitTwins } from './stages/await-twins.js';
import { breakCircuit } from './stages/breaker.js';
import { checkApprovalScope } from './stages/check-approval-scope.js';
import { checkFiles } from './stages/check-files.js';
import { checkOptions } from './stages/check-options.js';
import { fallback } from './stages/fallback.js';
import { guardEffects } from './stages/guard-effects.js';
import { guardResumption } from './stages/guard-resumption.js';
import { claimKey, replayKnownKey } from './stages/idempotency.js';
import { judgeEffects } from './stages/judge-effects.js';
import { limitEvents } from './stages/limit-events.js';
import { prepareDependencies } from './stages/prepare-dependencies.js';
import { provideSecrets } from './stages/provide-secrets.js';
import { limitCallerRate, limitSkillRate } from './stages/rate-limit.js';
import { rerunBystanders } from './stages/rerun-bystanders.js';
import { resolveVersion } from './stages/resolve-version.js';
import { retry } from './stages/retry.js';
import { runAttempt } from './stages/run-attempt.js';
import { storeDataUris } from './stages/store-data-uris.js';
import { traceAttempt, traceValidation } from './stages/trace.js';
import { validateInput } from './stages/validate-input.js';

export interface PathOptions {
  db: Database;
  log: Log;
  settings: () => Settings;
  audit: Audit;
  catalog: Catalog;
  resolver: SkillResolver;
  releases: Releases;
  journal: Journal;
  outbox: EventOutbox;
  secrets: Secrets;
  files: Files;
  runnerOf: (skill: Skill) => Runner;
  limits: Limits;
  /** Filled with the breaker of each skill version that has been called. */
  breakers: WeakMap<Skill, Breaker>;
  tracing: Tracing | undefined;
  routing: Routing;
  warm: (skill: Skill) => void;
  /** Told of each skill version as its first call arrives. */
  onFirstCall: (skill: Skill) => void;
}

interface SkillPaths {
  whole: Handler;
  asFallback: Handler;
  execution: Handler;
}

/** The one path that every call takes. `CallExecutor` wraps it, to record each call and commit its key. */
export function createPath(parts: PathOptions): Handler {
  const { resolver, journal, settings, log, tracing, limits, routing } = parts;
  const semaphores = new Map<string, Semaphore>();
  const prepared = new WeakMap<Skill, SkillPaths>();
  const warm = (skill: Skill): void => {
    if (routing.hosts(skill)) parts.warm(skill);
  };

  function pathOf(skill: Skill): SkillPaths {
    let paths = prepared.get(skill);
    if (paths) return paths;
    const rate = limitSkillRate(skill, limits);
    const events = limitEvents(skill, parts.outbox);
    const dataUris = storeDataUris(skill, parts.files);
    const files = checkFiles(skill, parts.files);
    const prepare = [traceValidation(tracing), prepareDependencies(skill, { ...parts, warm })];
    const validate = validateInput(skill, settings);
    const inScope = checkApprovalScope(skill);
    const entry = [
      inScope,
      ...prepare,
      routing.atOrigin(rate),
      routing.atOrigin(events),
      validate,
      // On a worker too, which gets the input as it was sent.
      dataUris,
      routing.atOrigin(files),
    ];
    const standIn = routing.standIn(skill, guardEffects(skill, journal));
    const once = [
      awaitTwins(skill, journal),
      routing.dispatch(skill),
      claimKey(journal, parts.db),
      approval(skill, parts),
      fallback(skill, { resolver, settings, pathOf: (other) => pathOf(other).asFallback }),
    ];
    const breaker = limits.breaker(skill);
    parts.breakers.set(skill, breaker);
    const execution = chain(
      [
        routing.confine(skill),
        guardEffects(skill, journal),
        retry(skill, log),
        traceAttempt(skill, tracing),
        judgeEffects(skill),
        breakCircuit(skill, breaker, log),
        admit(skill, semaphores, settings, limits),
        provideSecrets(skill, parts.secrets),
        rerunBystanders(skill),
      ],
      runAttempt(skill, parts.runnerOf(skill), settings),
    );
    const asFallback = chain([inScope, standIn, ...prepare, rate, events, validate, dataUris, files], execution);
    paths = { whole: chain([...entry, ...once], execution), asFallback, execution };
    prepared.set(skill, paths);
    parts.onFirstCall(skill);
    return paths;
  }

  return chain(
    [
      guardResumption(parts.releases),
      routing.awaitCatalog,
      awaitSchemas(resolver),
      checkOptions(settings),
      authorise(resolver),
      routing.atOrigin(replayKnownKey(journal)),
      resolveVersion(resolver),
      routing.atOrigin(limitCallerRate(settings, limits)),
    ],
    // A resumed run has passed the checks once, and must not fail those of a manifest that was edited since.
    (call) => pathOf(call.skill as Skill)[call.resumed ? 'execution' : 'whole'](call),
  );
}
