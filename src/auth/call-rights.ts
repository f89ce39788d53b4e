import type { Settings } from '../config/settings.js';
import type { Caller } from '../core/caller.js';
import type { Skill } from '../core/skill.js';
import { isAdmin } from './permissions.js';
import { type RuleTarget, rulesAdmit } from './role-rules.js';

const MAX_ROLE_SETS = 1000;

/** Who may call what. Each decision is kept until the settings or the skill change. */
export class CallRights {
  readonly #settings: () => Settings;
  readonly #decided = new Map<string, WeakMap<Skill, boolean>>();
  #decidedUnder: Settings | undefined;

  constructor(settings: () => Settings) {
    this.#settings = settings;
  }

  mayCall(caller: Caller, target: RuleTarget): boolean {
    if (caller.anonymous && target.skill?.manifest.auth_required !== false) return false;
    return this.rolesAllow(caller, target);
  }

  /** Leaves `auth_required` out of account. */
  rolesAllow(caller: Caller, target: RuleTarget): boolean {
    if (caller.unrestricted || isAdmin(caller)) return true;
    const settings = this.#settings();
    const { skill } = target;
    if (!skill) return rulesAdmit(settings, caller.roles, 'allow', target);
    const decisions = this.#decisionsFor(caller.roles, settings);
    let allowed = decisions.get(skill);
    if (allowed === undefined) decisions.set(skill, (allowed = rulesAdmit(settings, caller.roles, 'allow', target)));
    return allowed;
  }

  #decisionsFor(names: readonly string[], settings: Settings): WeakMap<Skill, boolean> {
    if (settings !== this.#decidedUnder || this.#decided.size > MAX_ROLE_SETS) {
      this.#decided.clear();
      this.#decidedUnder = settings;
    }
    const key = names.length === 1 ? (names[0] as string) : names.join('\0');
    let decisions = this.#decided.get(key);
    if (!decisions) this.#decided.set(key, (decisions = new WeakMap()));
    return decisions;
  }
}
