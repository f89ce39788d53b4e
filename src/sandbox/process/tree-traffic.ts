import { SkillError } from '../../core/errors.js';
import type { Thrown } from '../../core/messages.js';
import type { Skill } from '../../core/skill.js';
import type { ProgramTree } from '../programs/program-tree.js';
import { refusalNote, sentence, thrownFailure } from './failures.js';
import type { Redactor } from './redactor.js';

/** One name that is refused in both families of addresses makes two refusals. More than that is background noise. */
const FEW_REFUSALS = 2;
const MAX_PASSED = 32;
/** One request may try both families of addresses. An error tells of one request only. */
const ONE_REQUEST = 2;
/** How programs say that a server took no connection, or turned the request down. */
const TURNED_DOWN =
  /connection refused|(failed to|couldn't|could not) connect to|\berror:? 4\d\d\b|repository '\S{1,2000}' not found|authentication failed|could not read username/i;
const CUT = /empty reply|\breset\b|timed? ?out|broken pipe|hung up|unexpected|\bEOF\b/i;

/** What the host saw of a tree's network during one call. It sees connections being made, and not what they carry. */
export class TreeTraffic {
  readonly #tree: ProgramTree;
  readonly #redactor: Redactor;
  /** The refusals so far that an allowed connection followed, so that the work went on in spite of them. */
  readonly #passed = new Set<string>();
  #programConnections = 0;
  /** A connection may be kept from one call to the next. */
  #everConnected = false;

  constructor(tree: ProgramTree, redactor: Redactor) {
    this.#tree = tree;
    this.#redactor = redactor;
  }

  reset(): void {
    this.#tree.takeRefusals();
    this.#passed.clear();
    this.#programConnections = 0;
  }

  onConnect(byGuest: boolean): void {
    for (const target of this.#tree.takeRefusals()) if (this.#passed.size < MAX_PASSED) this.#passed.add(target);
    this.#everConnected = true;
    if (!byGuest) this.#programConnections++;
  }

  /** The failure of a call whose code threw. */
  failure(skill: Skill, thrown: Thrown): SkillError {
    if (thrown.kind !== 'error' || thrown.dependency) return thrownFailure(skill, thrown, undefined);
    const mask = (target: string): string => this.#redactor.mask(target);
    const latest = this.#tree.takeRefusals().map(mask);
    const refusals = [...Array.from(this.#passed, mask), ...latest];
    const lost =
      (skill.manifest.side_effect && this.#mayBeCut(thrown.message)) || (this.#everConnected && thrown.interrupted);
    const host = this.#blame(thrown.message, refusals, lost ? [] : latest);
    if (host !== undefined) {
      const message = `"${skill.id}" failed: ${sentence(thrown.message.trim())}${refusalNote(skill, host)}`;
      return new SkillError('NETWORK_DENIED', message, { details: { host }, noEffect: thrown.noEffect });
    }
    return thrownFailure(skill, thrown, refusals.at(-1), lost);
  }

  /** A program has no common way to say that its request was cut, so a failure may be that unless it says otherwise. */
  #mayBeCut(message: string): boolean {
    if (this.#programConnections === 0) return false;
    return this.#programConnections > ONE_REQUEST || !TURNED_DOWN.test(message) || CUT.test(message);
  }

  /** A program sees only an errno, so the refusal behind a failure has to be inferred: one that it names, or else the latest. */
  #blame(message: string, refusals: string[], latest: string[]): string | undefined {
    const words = message.toLowerCase();
    const named = refusals.filter((target) => words.includes(target.replace(/:\d+$/, '')));
    if (named.length > 0) return named.findLast((target) => words.includes(target)) ?? named.at(-1);
    if (refusals.length > FEW_REFUSALS) return undefined;
    return latest.find((target) => !target.startsWith('[')) ?? latest[0];
  }
}
