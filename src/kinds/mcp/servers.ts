import type { SkillResolver } from '../../catalog/skill-resolver.js';
import { type Caller, operator } from '../../core/caller.js';
import type { Log } from '../../core/log.js';
import { groupBy } from '../../core/maps.js';
import type { Skill } from '../../core/skill.js';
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
}

export interface ServersOptions {
  directory: SkillResolver;
  releases: { onChange(listener: () => void): unknown };
  secrets: Secrets;
  runners: Runners;
  db: Database;
  lease: Lease;
  log: Log;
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
   * allowed all of a server's tools, and one of them without approval.
   */
  openTo(caller: Caller): ImportedServer[] {
    const { directory } = this.#options;
    return this.#servers().filter(
      ({ tools }) =>
        tools.some(({ manifest }) => !manifest.approval_required) &&
        tools.every((tool) => directory.find(caller, tool.id) === tool),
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
    const tools = this.#options.directory.callable(operator('library')).filter(({ manifest }) => manifest.mcp?.tool);
    return (this.#all = Array.from(groupBy(tools, dataNameOf), ([name, own]) => {
      const [{ id, manifest }] = own as ImportedServer['tools'];
      return { prefix: manifest.group ?? id, name, tools: own as ImportedServer['tools'] };
    }));
  }
}
