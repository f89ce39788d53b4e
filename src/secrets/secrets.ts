import type { Audit } from '../auth/audit.js';
import type { ProjectKey } from '../auth/project-key.js';
import type { Catalog } from '../catalog/catalog.js';
import type { Releases } from '../catalog/releases/releases.js';
import type { SkillResolver } from '../catalog/skill-resolver.js';
import type { Settings } from '../config/settings.js';
import type { GrantedSecrets } from '../core/call.js';
import type { SkillDetail } from '../core/listing.js';
import type { Log } from '../core/log.js';
import type { Problem } from '../core/problem.js';
import type { Skill } from '../core/skill.js';
import type { Database } from '../store/database.js';
import type { OpenSecrets } from './open-secrets.js';
import type { ProjectSecrets } from './project-secrets.js';
import type { Provision, SecretUse } from './secret-provider.js';
import type { UserSecrets } from './user-secrets.js';

export interface SecretsDeps {
  dir: string;
  log: Log;
  settings: () => Settings;
  db: Database;
  key: ProjectKey;
  audit: Audit;
  catalog: Catalog;
  releases: Releases;
  resolver: SkillResolver;
  clustered: boolean;
}

/** A project's secrets. The code behind this loads on first use. */
export class Secrets {
  readonly #deps: SecretsDeps;
  #opening: Promise<OpenSecrets> | undefined;

  constructor(deps: SecretsDeps) {
    this.#deps = deps;
  }

  async ofProject(): Promise<ProjectSecrets> {
    return (await this.#open()).project;
  }

  async ofUsers(): Promise<UserSecrets> {
    return (await this.#open()).user;
  }

  /** Rejects with `SECRET_MISSING` unless the skill can have all that it declares. */
  async forAttempt(skill: Skill, call: SecretUse): Promise<Provision> {
    return (await this.#open()).provider.forAttempt(skill, call);
  }

  /** What a process that serves no caller gets, as far as it can be had. With `owner`, that user's own values count. Never rejects. */
  async withoutCaller(skill: Skill, owner?: string): Promise<GrantedSecrets | undefined> {
    if (skill.manifest.required_secrets.length === 0) return undefined;
    // The first call meets the same failure, and reports it.
    return this.#open()
      .then(({ provider }) => provider.withoutCaller(skill, owner))
      .catch(() => undefined);
  }

  /** For `show`. */
  async sealsOf({ id, required_secrets: names = [] }: SkillDetail): Promise<Pick<SkillDetail, 'sealed_secrets'>> {
    if (names.length === 0) return {};
    const { readSeals } = await import('./sealing/seals.js');
    const seals = [...(await readSeals(this.#deps.db, id))].filter(([name]) => names.includes(name));
    return seals.length > 0 ? { sealed_secrets: Object.fromEntries(seals) } : {};
  }

  /** For `check`. */
  async problemsOf(skill: Skill): Promise<Problem[]> {
    if (skill.manifest.required_secrets.length === 0) return [];
    return (await this.#open()).provider.problemsOf(skill);
  }

  /** For a review: the names that a grant alone would not provide. */
  async withoutValue(skill: Skill): Promise<string[]> {
    if (skill.manifest.required_secrets.length === 0) return [];
    return (await this.#open()).provider.withoutValue(skill);
  }

  async close(): Promise<void> {
    await (await this.#opening)?.renewal.settle();
  }

  #open(): Promise<OpenSecrets> {
    return (this.#opening ??= import('./open-secrets.js').then(({ openSecrets }) => openSecrets(this.#deps)));
  }
}
