import { posix } from 'node:path';
import type { SkillResolver } from '../../catalog/skill-resolver.js';
import { type Caller, operator, ownerOf } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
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

  /** The servers of which the caller may call a tool. */
  async states(caller: Caller): Promise<ServerState[]> {
    const { resolver } = this.#options;
    const visible = this.#servers().flatMap((server): ImportedServer[] => {
      const [first, ...rest] = server.tools.filter(({ id }) => resolver.find(caller, id));
      return first ? [{ ...server, tools: [first, ...rest] }] : [];
    });
    return (await import('./server-states.js')).statesOf(visible, caller, this.#options);
  }

  /** Asks a server for its tools, with the admin's own account, and records which differ from their import. */
  async compare(admin: Caller, prefix: string): Promise<ServerState> {
    const { runners, secrets } = this.#options;
    const tools = this.#servers().flatMap((server) => (server.prefix === prefix ? server.tools : []));
    if (tools.length === 0)
      throw new SkillError('NOT_FOUND', 'There is no such MCP server. "skillyard servers" lists them.');
    const began = Date.now();
    let why: string | undefined;
    for (const tool of tools) {
      const granted = await secrets.withoutCaller(tool, ownerOf(admin));
      const lacking = tool.manifest.required_secrets.find((name) => !granted?.values[name]);
      if (lacking) {
        why ??= `"${tool.id}" cannot have the secret ${lacking}. Grant it and set it, or connect your account.`;
        continue;
      }
      await runners.tryLoad(tool, granted);
      const [problem] = await runners.problemsOf(tool, granted);
      why ??= problem?.message;
    }
    const state = (await this.states(admin)).find((each) => each.prefix === prefix);
    if (state && Date.parse(state.compared_at ?? '') >= began) return state;
    throw new SkillError('SKILL_UNAVAILABLE', why ?? 'The server listed no tools. Try again.');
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
