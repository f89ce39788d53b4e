import { beginAttempt, failedOutcome, type Outcome, outcomeOf } from '../../core/attempt.js';
import type { Call, GrantedSecrets } from '../../core/call.js';
import { ownerOf } from '../../core/caller.js';
import { cancelled, messageOf, SkillError } from '../../core/errors.js';
import type { Json, JsonObject } from '../../core/json.js';
import { cached } from '../../core/maps.js';
import type { Problem } from '../../core/problem.js';
import type { Skill } from '../../core/skill.js';
import { unlessCancelled } from '../../sandbox/pool/unless-cancelled.js';
import { timedOut } from '../../sandbox/process/failures.js';
import type { KindRunner, RunnerContext } from '../kind.js';
import { changeOf, compareTool } from './compare-tool.js';
import { saveComparison } from './comparisons.js';
import type { Connection } from './connection.js';
import { listServer } from './listing.js';
import { installedVersions } from './local/package-command.js';
import { Deadline } from './sessions/deadline.js';
import { type Reply, SessionGone } from './sessions/session.js';
import { Sessions } from './sessions/sessions.js';
import { toolOutput } from './tool-output.js';

/** How often one request may find that its session has just ended. */
const MAX_MOVES = 5;
/** The tools of one server are checked one after another, and one start does for all. */
const TRIAL_HOLDS_MS = 10_000;

/** Who asks a server, and how to reach them meanwhile. */
export type Asker = Pick<Call, 'caller' | 'cancellation'> &
  Partial<Pick<Call, 'onProgress' | 'onElicit'>> & {
    secrets: GrantedSecrets | undefined;
    /** Awaited once, just before the server is asked. */
    begin?: () => Promise<void>;
  };

export class McpRunner implements KindRunner {
  readonly #context: RunnerContext;
  readonly #sessions: Sessions;
  readonly #trials = new Map<string, Promise<Json[] | string>>();

  constructor(context: RunnerContext) {
    this.#context = context;
    this.#sessions = new Sessions(context);
  }

  run(skill: Skill, call: Call): Promise<Outcome> {
    const tool = skill.manifest.mcp?.tool;
    if (tool !== undefined) return outcomeOf(skill, call, this.#callTool(skill, tool, call));
    // A listing changes nothing, whatever the manifest says.
    return this.#list(skill, call).then(
      (output) => ({ ok: true, output, effectPossible: false }),
      (thrown: unknown) => ({ ...failedOutcome(skill, call.attempt, thrown), effectPossible: false }),
    );
  }

  /** Sends one request to the asker's session with the server of `skill`. */
  async ask(skill: Skill, asker: Asker, method: string, paramsJson: string): Promise<Reply> {
    const { caller, cancellation, secrets, onProgress, onElicit } = asker;
    const { timeout_ms, input_schema: inputSchema } = skill.manifest;
    for (let moves = 0; moves < MAX_MOVES; moves++) {
      const found = this.#sessions.of(skill, caller, secrets);
      const session = found instanceof Promise ? await unlessCancelled(found, cancellation) : found;
      if (cancellation.reason) throw cancelled({ noEffect: true });
      if (moves === 0) await asker.begin?.();
      const deadline = new Deadline(timeout_ms, () => timedOut(skill), cancellation);
      try {
        return await session.request({
          owner: ownerOf(caller),
          method,
          paramsJson,
          inputSchema,
          signal: deadline.signal,
          onProgress: onProgress && ((...report) => this.#report(onProgress, ...report)),
          onElicit:
            onElicit &&
            ((question) => deadline.pausedFor(onElicit((secrets?.maskJson(question) ?? question) as JsonObject))),
        });
      } catch (error) {
        if (!(error instanceof SessionGone)) throw error;
      } finally {
        deadline.end();
      }
    }
    throw new SkillError('PROCESS_CRASHED', 'The server ends as soon as it has started.', { noEffect: true });
  }

  async tryLoad(skill: Skill, secrets: GrantedSecrets | undefined): Promise<void> {
    // A remote server has nothing to load, and may answer only its users.
    if ('url' in (skill.manifest.mcp?.server ?? {})) return;
    await this.#try(skill, secrets);
  }

  async problemsOf(skill: Skill, secrets: GrantedSecrets | undefined): Promise<Problem[]> {
    const { mcp, required_secrets } = skill.manifest;
    if (mcp?.tool === undefined) return [];
    const isRemote = 'url' in mcp.server;
    if (isRemote && !required_secrets.every((name) => secrets?.values[name])) return [];
    // A local server that does not start is reported by `tryLoad`.
    const listed = await this.#try(skill, secrets).catch((error: unknown) => (isRemote ? messageOf(error) : undefined));
    if (Array.isArray(listed)) await saveComparison(this.#context.db, skill, changeOf(skill, listed));
    return listed === undefined
      ? []
      : compareTool(skill, typeof listed === 'string' ? (secrets?.mask(listed) ?? listed) : listed);
  }

  retain(skills: ReadonlySet<Skill>): void {
    this.#trials.clear();
    this.#sessions.retain(skills);
  }

  close(): Promise<void> {
    return this.#sessions.close();
  }

  async #callTool(skill: Skill, tool: string, call: Call): Promise<Json> {
    const { caller, cancellation, onProgress, onElicit, attempt } = call;
    const begin = (): Promise<void> => beginAttempt(call);
    const asker = { caller, cancellation, onProgress, onElicit, secrets: attempt.secrets, begin };
    const params = `{"name":${JSON.stringify(tool)},"arguments":${call.inputJson}}`;
    const { result, restarted } = await this.ask(skill, asker, 'tools/call', params);
    const output = await toolOutput(result, this.#context.files, call);
    if (restarted) call.degraded = { reason: 'server_restarted' };
    return output;
  }

  /** Starts the server. Gives its tools, or the reason why it lists none. */
  #try(skill: Skill, secrets: GrantedSecrets | undefined): Promise<Json[] | string> {
    const key = `${this.#sessions.profileOf(skill)} ${secrets?.identity}`;
    const list = async (connection: Connection): Promise<Json[]> => {
      const deadline = new Deadline(skill.manifest.timeout_ms, () => timedOut(skill));
      const { tools } = await listServer(connection, deadline.signal).finally(() => deadline.end());
      // The import saw them masked too.
      return (secrets?.maskJson(tools) ?? tools) as Json[];
    };
    return cached(this.#trials, key, () =>
      this.#sessions
        .whileTrying(skill, secrets, (session) => session.use(list).catch(messageOf))
        .finally(() => setTimeout(() => this.#trials.delete(key), TRIAL_HOLDS_MS).unref()),
    );
  }

  /** With no tool named, the answer is the server's version and its tools. */
  #list(skill: Skill, call: Call): Promise<Json> {
    const server = skill.manifest.mcp?.server;
    return this.#sessions.whileTrying(skill, call.attempt.secrets, async (session) => {
      await beginAttempt(call);
      const deadline = new Deadline(skill.manifest.timeout_ms, () => timedOut(skill), call.cancellation);
      try {
        const listing = await session.use((connection) => listServer(connection, deadline.signal));
        return { ...listing, ...(server?.registry && installedVersions((await skill.code.prepare()).path, server)) };
      } finally {
        deadline.end();
      }
    });
  }

  #report(listener: NonNullable<Call['onProgress']>, done: number, total?: number, message?: string): void {
    try {
      listener({ done, ...(total !== undefined && { total }), ...(message !== undefined && { message }) });
    } catch (error) {
      this.#context.log({ level: 'warn', message: `A progress listener threw: ${messageOf(error)}` });
    }
  }
}
