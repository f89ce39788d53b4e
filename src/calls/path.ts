import type { Directory } from '../catalog/releases/directory.js';
import type { Runner } from '../skill/call.js';
import type { Log } from '../skill/log.js';
import type { Settings } from '../skill/settings.js';
import type { Skill } from '../skill/skill.js';
import type { Journal } from './journal/journal.js';
import { chain, type Handler } from './stage.js';
import { admit } from './stages/admit.js';
import { authorise } from './stages/authorise.js';
import { breaker } from './stages/breaker.js';
import { checkOptions } from './stages/check-options.js';
import { claimKey, replayKnownKey } from './stages/idempotency.js';
import { judgeEffects } from './stages/judge-effects.js';
import { fallback } from './stages/fallback.js';
import { guardEffects } from './stages/guard-effects.js';
import { limitCallerRate, limitSkillRate } from './stages/rate-limit.js';
import { rerunBystanders } from './stages/rerun-bystanders.js';
import { resolveVersion } from './stages/resolve-version.js';
import { retry } from './stages/retry.js';
import { runAttempt } from './stages/run-attempt.js';
import { validateInput } from './stages/validate-input.js';

export interface PathParts {
  directory: Directory;
  journal: Journal;
  runner: Runner;
  settings: () => Settings;
  log: Log;
  /** Told of each skill version as its first call arrives. */
  onFirstCall(skill: Skill): void;
}

/** The one path that every call takes. `Switchboard` wraps it, to record each call and commit its key. */
export function createPath({ directory, journal, runner, settings, log, onFirstCall }: PathParts): Handler {
  const prepared = new WeakMap<Skill, { whole: Handler; asFallback: Handler }>();

  function pathOf(skill: Skill): { whole: Handler; asFallback: Handler } {
    let paths = prepared.get(skill);
    if (paths) return paths;
    const entry = [limitSkillRate(skill), validateInput(skill, settings)];
    const execution = chain(
      [
        guardEffects(skill, journal),
        retry(skill, log),
        judgeEffects(skill),
        breaker(skill, log),
        admit(skill, settings),
        rerunBystanders(skill),
      ],
      runAttempt(skill, runner, settings),
    );
    const fallingBack = fallback(skill, { directory, settings, pathOf: (other) => pathOf(other).asFallback });
    paths = {
      whole: chain([...entry, claimKey(journal), fallingBack], execution),
      asFallback: chain(entry, execution),
    };
    prepared.set(skill, paths);
    onFirstCall(skill);
    return paths;
  }

  return chain(
    [
      checkOptions(),
      authorise(directory),
      replayKnownKey(journal),
      resolveVersion(directory),
      limitCallerRate(settings),
    ],
    (call) => pathOf(call.skill as Skill).whole(call),
  );
}
