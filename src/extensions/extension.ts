import type { ProjectKey } from '../auth/project-key.js';
import type { EditorSchemas } from '../authoring/scaffold/editor-schemas.js';
import type { SettingsSection } from '../config/settings/section.js';
import type { Settings } from '../config/settings.js';
import type { Log } from '../core/log.js';
import type { Problem } from '../core/problem.js';
import type { StoredTime } from '../store/future-times.js';

/**
 * What an extension adds to a project. Its file is loaded at every start, so it must be small, and load the rest when
 * that is first used. `Own` is the settings with its section, and `Needs` is what it uses of an open project.
 */
export interface Extension<Own extends Settings, Needs = unknown, Api = unknown, Store = never> {
  /** Its keys of skillyard.yaml. They are loaded only where the project has that file. */
  loadSettings: () => Promise<SettingsSection<Own>>;
  /** The values of those keys in a project without the file. */
  defaults?: Partial<Own>;
  /** The schemas of its own files in a project. */
  loadEditorSchemas?: () => Promise<EditorSchemas>;
  /** The times in its tables that must be corrected when the clock is set back. */
  storedTimes?: StoredTime[];
  /** Where the settings ask for it, a store that takes the place of this machine's own. */
  backend?(settings: Own): Backend<Store> | undefined;
  open?: (needs: Needs) => OpenExtension<Api>;
}

export interface OpenExtension<Api> {
  /** Its members become members of the runtime. */
  api: Api;
  /** For `skillyard check`. */
  problems?(): Promise<Problem[]>;
  /** Runs before the running calls are drained. */
  stop?(): Promise<void>;
  /** Runs after that. */
  close?(): Promise<void>;
}

export interface Backend<Store> {
  /** For `skillyard doctor`, in the place of the check of SQLite. */
  loadChecks(settings: Settings): Promise<Check[]>;
  connect(options: { dir: string; settings: () => Settings; log: Log; key: ProjectKey }, defer: Defer): Promise<Store>;
}

export interface Check {
  name: string;
  /** What is true once `run` has resolved. */
  detail: string;
  run(): Promise<void>;
}

/** Takes what must run when the runtime closes, or fails to open. The last one added runs first. */
export type Defer = (closer: () => unknown) => void;
