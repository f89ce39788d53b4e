import { posix } from 'node:path';
import { SharedProcessLost } from '../../core/call.js';
import { SkillError } from '../../core/errors.js';
import { MANIFEST } from '../../core/layout.js';
import type { Issue, Thrown } from '../../core/messages.js';
import type { Problem } from '../../core/problem.js';
import type { Skill, Snapshot } from '../../core/skill.js';
import { invalid } from '../../schema/faults.js';
import type { Death } from './death.js';

const OWN_FILE_IN_STACK = /(?:^|[\s(])(?!node_modules\/)(\w[^\s():]{0,255}\.[cm]?[jt]sx?):(\d+)/;
/** Python names the innermost frame last. */
const OWN_FILE_IN_TRACEBACK = /^.*File "(\w[^"\n]{0,255}\.py)", line (\d+)/s;

/** The skill's own code kept it from loading, as against a fault of the machine. */
export class LoadFailure extends SkillError {
  readonly problem: Problem;

  constructor(skill: Skill, snapshot: Snapshot, { message, stack }: Pick<Thrown, 'message' | 'stack'>) {
    const [, file, line] = (snapshot.python ? OWN_FILE_IN_TRACEBACK : OWN_FILE_IN_STACK).exec(stack ?? '') ?? [];
    const name = file ?? snapshot.entry;
    // Such a module is generated from the manifest's `entry`.
    const isEntryKey = /(^|\/)skillyard(-entry\.mjs|_entry\.py)$/.test(name);
    const problem: Problem = {
      severity: 'error',
      file: posix.join(skill.folder, isEntryKey ? MANIFEST : (snapshot.origins?.[name] ?? name)),
      ...(line && !isEntryKey && { line: Number(line) }),
      message: `The code does not load: ${sentence(message)}`,
    };
    const where = problem.line ? ` (${problem.file}:${problem.line})` : '';
    super('SKILL_UNAVAILABLE', `"${skill.id}" does not load${where}: ${sentence(message)}`);
    this.problem = problem;
  }
}

export function startFailure(skill: Skill, cause: string): SkillError {
  return new SkillError('SKILL_UNAVAILABLE', `"${skill.id}" could not start: ${sentence(cause)}`, { retryable: true });
}

/** `lost`: a request of this call left, and no whole reply came. */
export function thrownFailure(skill: Skill, thrown: Thrown, refusedHost: string | undefined, lost = false): SkillError {
  const { kind, message, retryable, noEffect, issues } = thrown;
  if (issues && (kind === 'invalid-input' || kind === 'invalid-output')) return refusalBySchema(kind, issues);
  if (kind === 'invalid-input') return new SkillError('INVALID_INPUT', message, { noEffect: true });
  if (kind === 'invalid-output') {
    return new SkillError('INVALID_OUTPUT', `"${skill.id}" returned what JSON cannot hold: ${sentence(message)}`);
  }
  if (refusedHost !== undefined && (kind === 'network-denied' || message.includes(refusedHost))) {
    const cause = isListed(skill, refusedHost) ? ` ${sentence(message)}` : refusalNote(skill, refusedHost);
    return new SkillError('NETWORK_DENIED', `"${skill.id}" failed.${cause}`, {
      details: { host: refusedHost },
      noEffect,
    });
  }
  const words = refusedHost === undefined ? message : sentence(message) + refusalNote(skill, refusedHost);
  return new SkillError('SKILL_EXECUTION_FAILED', words, {
    retryable,
    noEffect,
    ...(lost && { details: { connection: 'lost' } }),
  });
}

function refusalBySchema(kind: 'invalid-input' | 'invalid-output', issues: Issue[]): SkillError {
  const faults = issues.map(({ path, message }) => ({ path, message: `is refused: ${message.replace(/\.$/, '')}` }));
  if (kind === 'invalid-output') return invalid('output', faults);
  const { code, message, details } = invalid('input', faults);
  return new SkillError(code, message, { details, noEffect: true });
}

export function outputTooLarge(skill: Skill, maxBytes: number): SkillError {
  const message = `The output of "${skill.id}" is over the limit of ${maxBytes} bytes (limits.output_bytes), or nests without end. Ask for less at a time.`;
  return new SkillError('TOO_LARGE', message, { details: { limit: 'limits.output_bytes', max_bytes: maxBytes } });
}

export function timedOut(skill: Skill, { shared = false, noEffect = false } = {}): SkillError {
  const { timeout_ms } = skill.manifest;
  const message = `"${skill.id}" did not finish within ${timeout_ms} ms (timeout_ms), and was stopped.`;
  return new (shared ? SharedProcessLost : SkillError)('TIMEOUT', message, { details: { timeout_ms }, noEffect });
}

export function deathFailure(skill: Skill, death: Death, refusedHost: string | undefined, shared: boolean): SkillError {
  const message = `The process of "${skill.id}" ${describeDeath(skill, death)}${refusalNote(skill, refusedHost)}`;
  const details = refusedHost === undefined ? undefined : { host: refusedHost };
  return new (shared ? SharedProcessLost : SkillError)(death.code, message, { details });
}

export function describeDeath(skill: Skill, { code, what }: Death): string {
  if (code !== 'PROCESS_OOM') return sentence(what);
  return `${what}. Hold less at once, or raise limits.memory_mb (now ${skill.manifest.limits.memory_mb}) in skill.yaml.`;
}

export function refusalNote(skill: Skill, host: string | undefined): string {
  if (host === undefined) return '';
  if (isListed(skill, host)) return ` The sandbox refused its connection to ${host}, for the address that it leads to.`;
  const fix =
    skill.allowedHosts.join() === skill.manifest.network_policy.allowed_hosts.join()
      ? `add it to ${skill.folder}/skill.yaml: network_policy: { allowed_hosts: [${JSON.stringify(host)}] }`
      : `add it to skills.${skill.id}.allowed_hosts in skillyard.yaml, which replaces the manifest's list`;
  return ` The sandbox refused its connection to ${host}. To allow that, ${fix}.`;
}

export function isListed({ allowedHosts }: Skill, host: string): boolean {
  return allowedHosts.includes(host) || allowedHosts.includes(host.replace(/:\d+$/, ''));
}

export function sentence(text: string): string {
  return /[.!?]\)?$/.test(text) ? text : `${text}.`;
}
