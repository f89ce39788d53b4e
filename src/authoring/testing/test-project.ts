import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { WrittenExample } from '../../catalog/manifest/example-schema.js';
import type { CallRequest } from '../../core/call.js';
import { type Caller, operator } from '../../core/caller.js';
import { Cancellation } from '../../core/cancellation.js';
import { SKILLS } from '../../core/layout.js';
import type { SkillListing } from '../../core/listing.js';
import type { Log, LogEntry } from '../../core/log.js';
import type { CallResult } from '../../core/result.js';
import type { Skill } from '../../core/skill.js';
import type { Authority } from '../../egress/authority.js';
import type { MockNetwork } from '../../egress/mock-network.js';
import type { Files as CallerFiles } from '../../files/files.js';
import { needsTenant } from '../../kinds/http/template/tenant.js';
import { removeUntrusted } from '../../sandbox/confine/file-tree.js';
import type { Secrets } from '../../secrets/secrets.js';
import { databasePath } from '../../store/open-database.js';
import { writeFolder } from '../packages/write-folder.js';
import { asFile, type Fixture } from './fixture.js';
import { CannedNetwork } from './network/canned-network.js';
import type { Script } from './network/script.js';
import type { TestSettings } from './subjects.js';

/** What a test uses of an open project. */
export interface TestRuntime {
  call(request: CallRequest): Promise<CallResult>;
  readonly secrets: Secrets;
  readonly files: CallerFiles;
  readonly skills: {
    list(caller: Caller): Promise<SkillListing[]>;
    find(caller: Caller, ref: string): Skill | undefined;
  };
  close(): Promise<void>;
}

export type OpenRuntime = (options: {
  dir: string;
  log: Log;
  longLived: boolean;
  mockNetwork: MockNetwork;
  hidden?: string | undefined;
}) => Promise<TestRuntime>;

export interface Session {
  caller: Caller;
  runtime: TestRuntime;
  /** Makes one call, with the network following `script`. */
  call(request: Pick<CallRequest, 'skill' | 'input' | 'cancellation'>, script: Script): Promise<Outcome>;
}

export interface Outcome {
  result: CallResult;
  logs: string[];
}

export interface SessionOptions extends Pick<WrittenExample, 'config' | 'secrets'> {
  /** Sees each log line first, and returns true for one that is data and should not be logged. */
  intercept?: ((entry: LogEntry) => boolean) | undefined;
}

export const CALLER = operator('cli');

const CALL_LIMIT_MS = 120_000;
const TENANT = 'test-tenant';
const GRANTED = 'granted';
const KEPT_LOG_LINES = 30;

/** A throw-away project. Sessions share its built code and installed packages, and nothing else. */
export class TestProject {
  readonly #dir: string;
  readonly #settings: TestSettings;
  readonly #openRuntime: OpenRuntime;
  readonly #signal: AbortSignal | undefined;
  readonly #network: CannedNetwork;

  constructor(
    dir: string,
    settings: TestSettings,
    openRuntime: OpenRuntime,
    authority: Authority,
    signal: AbortSignal | undefined,
  ) {
    this.#dir = dir;
    this.#settings = settings;
    this.#openRuntime = openRuntime;
    this.#signal = signal;
    this.#network = new CannedNetwork(authority, join(dir, 'authority.pem'));
    writeFileSync(this.#network.caFile, authority.pem);
  }

  /** `config` is for the first skill of the fixture. One session is open at a time. */
  async session<Value>(
    fixture: Fixture,
    options: SessionOptions,
    work: (session: Session) => Promise<Value>,
  ): Promise<Value> {
    this.#signal?.throwIfAborted();
    for (const used of [GRANTED, '.skillyard/data'].map((name) => join(this.#dir, name)))
      if (existsSync(used)) await removeUntrusted(used);
    this.#set(fixture, options);
    let logs: string[] = [];
    const log: Log = (entry) => {
      if (options.intercept?.(entry) || entry.level === 'debug') return;
      // Retries repeat themselves.
      if (logs.at(-1) === entry.message) return;
      if (logs.push(entry.message) > KEPT_LOG_LINES) logs.shift();
    };
    const runtime = await this.#openRuntime({ dir: this.#dir, log, longLived: false, mockNetwork: this.#network });
    const sendsTenant = fixture.real.some(({ http }) => http && needsTenant(http));
    const caller = sendsTenant ? { ...CALLER, tenant: TENANT } : CALLER;
    const call: Session['call'] = async (request, script) => {
      this.#signal?.throwIfAborted();
      this.#network.script = script;
      logs = [];
      const { cancellation = new Cancellation() } = request;
      const cancel = (): void => cancellation.cancel('cancelled');
      const timer = setTimeout(cancel, CALL_LIMIT_MS);
      this.#signal?.addEventListener('abort', cancel);
      const result = await runtime.call({ ...request, caller, cancellation });
      clearTimeout(timer);
      this.#signal?.removeEventListener('abort', cancel);
      this.#signal?.throwIfAborted();
      return { result, logs: [...logs] };
    };
    try {
      await grantSecrets(runtime, fixture, options.secrets ?? {});
      return await work({ caller, runtime, call });
    } finally {
      await runtime.close();
      this.#network.close();
    }
  }

  /** Makes the folders that the skills ask for, and gives the settings that grant them. */
  #grant(granted: NonNullable<Fixture['granted']>): Record<string, object> {
    const skills: Record<string, object> = {};
    for (const [id, named] of Object.entries(granted)) {
      const folders: Record<string, string> = {};
      for (const [name, files] of Object.entries(named)) {
        const path = (folders[name] = join(this.#dir, GRANTED, id, name));
        mkdirSync(path, { recursive: true });
        writeFolder(path, files);
      }
      skills[id] = { folders };
    }
    return skills;
  }

  #set({ folders, real, granted = {} }: Fixture, { config }: SessionOptions): void {
    const stateDir = join(this.#dir, '.skillyard');
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    const state = readdirSync(stateDir).map((name) => join(stateDir, name));
    for (const path of [join(this.#dir, SKILLS), ...state.filter((each) => each.startsWith(databasePath(stateDir)))])
      rmSync(path, { recursive: true, force: true });
    for (const [folder, files] of folders) writeFolder(join(this.#dir, folder), files);
    const skills = this.#grant(granted);
    if (config && real[0]) skills[real[0].id] = { ...skills[real[0].id], config };
    // The settings file would read `${NAME}` from the host's environment, which an example must not get at.
    const settings = asFile({ ...this.#settings, skills }).toString();
    writeFileSync(
      join(this.#dir, 'skillyard.yaml'),
      settings.replaceAll('${', () => '$${'),
    );
  }
}

async function grantSecrets(runtime: TestRuntime, { real }: Fixture, given: Record<string, string>): Promise<void> {
  const needing = real.filter(({ required_secrets }) => required_secrets.length > 0);
  if (needing.length === 0) return;
  const ready = (await runtime.skills.list(CALLER)).filter(({ status }) => status === 'ready');
  const secrets = await runtime.secrets.ofProject();
  for (const { id, version, required_secrets } of needing) {
    if (!ready.some((listed) => listed.id === id && listed.version === version)) continue;
    for (const name of required_secrets) {
      const value = Object.hasOwn(given, name) ? given[name] : `test-secret-${name}`;
      await secrets.set(CALLER, name, value, `${id}@${version}`);
    }
  }
}
