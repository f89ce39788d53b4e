import type { ProjectParts } from '../catalog/parts.js';
import type { Call, GrantedSecrets } from '../core/call.js';
import type { Problem } from '../core/problem.js';
import type { Skill } from '../core/skill.js';
import type { OpenSecrets } from './open-secrets.js';
import type { ProjectSecrets } from './project-secrets.js';
import type { Provision } from './secret-provider.js';
import type { UserSecrets } from './user-secrets.js';

/** A project's secrets. The code behind this loads on first use. */
export class Secrets {
  readonly #parts: ProjectParts;
  #opening: Promise<OpenSecrets> | undefined;

  constructor(parts: ProjectParts) {
    this.#parts = parts;
  }

  async ofProject(): Promise<ProjectSecrets> {
    return (await this.#open()).project;
  }

  async ofUsers(): Promise<UserSecrets> {
    return (await this.#open()).user;
  }

  /** Rejects with `SECRET_MISSING` unless the skill can have all that it declares. */
  async forAttempt(skill: Skill, call: Call): Promise<Provision> {
    return (await this.#open()).supply.forAttempt(skill, call);
  }

  /** What a process that serves no caller gets, as far as it can be had. Never rejects. */
  async withoutCaller(skill: Skill): Promise<GrantedSecrets | undefined> {
    if (skill.manifest.required_secrets.length === 0) return undefined;
    // The first call meets the same failure, and reports it.
    return this.#open()
      .then(({ supply }) => supply.withoutCaller(skill))
      .catch(() => undefined);
  }

  /** For `check`. */
  async problemsOf(skill: Skill): Promise<Problem[]> {
    if (skill.manifest.required_secrets.length === 0) return [];
    return (await this.#open()).supply.problemsOf(skill);
  }

  async close(): Promise<void> {
    await (await this.#opening)?.renewal.settle();
  }

  #open(): Promise<OpenSecrets> {
    return (this.#opening ??= import('./open-secrets.js').then(({ openSecrets }) => openSecrets(this.#parts)));
  }
}
