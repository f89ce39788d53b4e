import type { Catalog } from '../catalog/catalog.js';
import type { ManifestKind } from '../catalog/manifest/manifest-kind.js';
import type { SkillResolver } from '../catalog/skill-resolver.js';
import type { Settings } from '../config/settings.js';
import type { Runner } from '../core/attempt.js';
import type { GrantedSecrets } from '../core/call.js';
import type { Log } from '../core/log.js';
import type { KindSections } from '../core/manifest.js';
import type { Problem } from '../core/problem.js';
import type { Skill } from '../core/skill.js';
import type { MockNetwork } from '../egress/mock-network.js';
import type { Files } from '../files/files.js';
import type { Peers } from '../pipeline/dispatcher.js';
import type { HostServices } from '../pipeline/runner-services.js';
import type { Programs } from '../sandbox/programs/programs.js';
import type { SkillFolders } from '../sandbox/folders/skill-folders.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import type { Database } from '../store/database.js';
import type { Lease } from '../store/lease.js';
import type { KeyRights } from './key-rights.js';

/**
 * A kind of skill. `Section` is the key that it adds to a checked manifest.
 * Every start loads each kind's `kind.ts`, so that file imports its checks and its runner only when they are needed.
 */
export interface Kind<Section extends keyof KindSections = never> extends ManifestKind {
  /** Its rows in the table of permissions. */
  readonly rights: Record<Section, KeyRights>;
  /** Removes what has expired. A server calls it every hour with its skills of this kind, if it has any. */
  tidy?(skills: Skill[], context: Pick<RunnerContext, 'folders'>): Promise<void>;
  /** Called once, by the first call to a skill of this kind. */
  loadRunner(context: RunnerContext): Promise<KindRunner>;
}

export interface KindRunner extends Runner {
  /** With the trait `ownProcesses`: starts the skill, and leaves no process. Rejects with `SKILL_UNAVAILABLE`. */
  tryLoad?(skill: Skill, secrets: GrantedSecrets | undefined): Promise<void>;
  /** With the trait `ownProcesses`: what `check` finds by asking whatever the skill starts or connects to. */
  problemsOf?(skill: Skill, secrets: GrantedSecrets | undefined): Promise<Problem[]>;
  /** Is told of the project's skills whenever they change. */
  retain?(skills: ReadonlySet<Skill>): void;
  close?(): void | Promise<void>;
}

/** What the runtime offers to runners. */
export interface RunnerContext {
  dir: string;
  settings: () => Settings;
  log: Log;
  db: Database;
  lease: Lease;
  catalog: Pick<Catalog, 'builder'>;
  resolver: SkillResolver;
  files: Files;
  folders: SkillFolders;
  mockNetwork: MockNetwork | undefined;
  /** Nested calls, events and logs. */
  services: () => HostServices;
  /** The pooled processes, which sandboxed kinds share. */
  sandbox: Runner;
  /** The other nodes, in a cluster. */
  peers: () => Peers | undefined;
  /** For a kind that keeps its own processes, outside the pools. */
  openSandbox: () => Promise<Sandbox>;
  /** For a kind that starts a program itself. Rejects with `SKILL_UNAVAILABLE` where programs cannot be confined. */
  openPrograms: () => Promise<Programs>;
}
