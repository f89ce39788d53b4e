import type { Call } from '../../core/call.js';
import { cancelled, SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import { timedOut } from '../../sandbox/process/failures.js';
import type { Mask } from '../../secrets/mask/mask.js';

/** The timeouts of one attempt, and the only way to abort it. */
export class Attempt {
  readonly skill: Skill;
  readonly call: Call;
  /** The host and port last asked. Messages name no more of a URL, which may hold a credential. */
  host = '';
  redirects = 0;
  /** Hides the access token that was fetched for it, which the skill's secrets do not cover. */
  tokenMask: Mask | undefined;
  failure: SkillError | undefined;
  aborted = false;
  readonly #stops: (() => void)[] = [];
  readonly #deadline: NodeJS.Timeout;
  readonly #silence: NodeJS.Timeout | undefined;
  readonly #cancel = (): void => this.abort(cancelled());

  constructor(skill: Skill, call: Call) {
    this.skill = skill;
    this.call = call;
    const { timeout_ms, network_policy: network } = skill.manifest;
    this.#deadline = setTimeout(() => this.abort(timedOut(skill)), timeout_ms);
    if (network.timeout_ms < timeout_ms) {
      this.#silence = setTimeout(() => {
        const message = `${this.host} was silent for ${network.timeout_ms} ms, the network_policy.timeout_ms of "${skill.id}".`;
        this.abort(new SkillError('TIMEOUT', message));
      }, network.timeout_ms);
    }
    call.cancellation.on(this.#cancel);
  }

  /** Bytes have moved. */
  touch(): void {
    this.#silence?.refresh();
  }

  onAbort(stop: () => void): void {
    if (this.failure) stop();
    else this.#stops.push(stop);
  }

  abort(failure: SkillError): void {
    this.aborted = true;
    this.failure ??= failure;
    for (const stop of this.#stops.splice(0)) stop();
  }

  end(): void {
    clearTimeout(this.#deadline);
    clearTimeout(this.#silence);
    this.call.cancellation.off(this.#cancel);
  }
}
