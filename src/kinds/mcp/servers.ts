import { posix } from 'node:path';
import type { SkillResolver } from '../../catalog/skill-resolver.js';
import { type Caller, operator } from '../../core/caller.js';
import { SKILLS } from '../../core/layout.js';
import type { Log } from '../../core/log.js';
import { groupBy } from '../../core/maps.js';
import type { Skill } from '../../core/skill.js';
import type { CountRead } from '../../pipeline/stages/rate-limit.js';
import { dataNameOf } from '../../sandbox/folders/data-name.js';
import type { Secrets } from '../../secrets/secrets.js';
import type { Database } from '../../store/database.js';
import type { Lease } from '../../store/lease.js';
import type { Runners } from '../runners.js';
import type { Offers } from './offers.js';
import type { ServerState } from './server-states.js';

/** The tools of one MCP server. */
export interface ImportedServer {
  prefix: string;
  /** What its sessions and its data are kept under. */
  name: string;
  tools: [Skill, ...Skill[]];
  /** One of its tools needs approval, is switched off or is broken, so no caller may simply call them all. */
  restricted: boolean;
}

export interface ServersOptions {
  resolver: SkillResolver;
  releases: { onChange(listener: () => void): unknown };
  secrets: Secrets;
  runners: Runners;
  db: Database;
  lease: Lease;
  log: Log;
  countRead: CountRead;
  flushLog: () => Promise<void>;
}

/** The project's MCP servers, as wholes. Every start loads this file, so it loads the rest only when it is needed. */
export class Servers {
  readonly #options: ServersOptions;
  #all: ImportedServer[] | undefined;
  #offers: Promise<Offers> | undefined;

  constructor(options: ServersOptions) {
    this.#options = options;
    options.releases.onChange(() => (this.#all = undefined));
  }

  /**
   * The servers whose prompts and resources the caller may have. Those may show what any tool would, so it must be
   * able to call all of a server's tools, without approval.
   */
  openTo(caller: Caller): ImportedServer[] {
    const { resolver } = this.#options;
    return this.#servers().filter(
      ({ tools, restricted }) => !restricted && tools.every((tool) => resolver.find(caller, tool.id) === tool),
    );
  }

  offers(): Promise<Offers> {
    return (this.#offers ??= import('./offers.js').then(({ Offers }) => new Offers(this.#options)));
  }

  async states(): Promise<ServerState[]> {
    return (await import('./server-states.js')).statesOf(this.#servers(), this.#options);
  }

  #servers(): ImportedServer[] {
    if (this.#all) return this.#all;
    const { resolver } = this.#options;
    const admin = operator('library');
    const tools = resolver.callable(admin).filter(({ manifest }) => manifest.mcp?.tool);
    if (tools.length === 0) return (this.#all = []);
    const withheld = resolver
      .list(admin)
      .filter(({ current, status }) => current && (status === 'disabled' || status === 'broken'))
      .map(({ id, folder }) => ({ parent: posix.dirname(folder), skill: resolver.find(admin, id) }));
    return (this.#all = Array.from(groupBy(tools, dataNameOf), ([name, own]) => {
      const [{ id, folder, manifest }] = own as ImportedServer['tools'];
      const restricted =
        own.some((tool) => tool.manifest.approval_required) ||
        // Only its folder tells whose tool a broken manifest is.
        withheld.some(({ parent, skill }) =>
          skill ? dataNameOf(skill) === name : parent !== SKILLS && parent === posix.dirname(folder),
        );
      return { prefix: manifest.group ?? id, name, tools: own as ImportedServer['tools'], restricted };
    }));
  }
}
