import type { SettingsSection } from '../config/settings/section.js';
import { agent } from '../extensions/agent/extension.js';
import { chat } from '../extensions/chat/extension.js';
import { cluster } from '../extensions/cluster/extension.js';
import type { Backend, Extension, OpenExtension } from '../extensions/extension.js';
import { market } from '../extensions/market/extension.js';

/** The one list of extensions. The types below follow from it. */
const LISTED = [agent, market, chat, cluster] as const;

type Listed = (typeof LISTED)[number];
type Open = Extract<Listed, { open: unknown }>['open'];
type SettingsOf<Section> = Section extends SettingsSection<infer Own> ? Own : never;
/** Turns a union into an intersection. */
type AllOf<Each> = (Each extends unknown ? (each: Each) => void : never) extends (all: infer All) => void ? All : never;

/** skillyard.yaml, with the sections of every extension. */
export type ProjectSettings = AllOf<SettingsOf<Awaited<ReturnType<Listed['loadSettings']>>>>;
export type ExtensionApis = AllOf<ReturnType<Open>['api']>;
export type SharedStore =
  NonNullable<ReturnType<Extract<Listed, { backend: unknown }>['backend']>> extends Backend<infer Store>
    ? Store
    : never;
type ExtensionNeeds = AllOf<Parameters<Open>[0]>;

export const EXTENSIONS: readonly Extension<ProjectSettings, ExtensionNeeds, unknown, SharedStore>[] = LISTED;

/** Undefined where the project keeps its state on this machine. */
export function backendOf(settings: ProjectSettings): Backend<SharedStore> | undefined {
  return EXTENSIONS.map((extension) => extension.backend?.(settings)).find(Boolean);
}

/** Opens them all, as one. */
export function openExtensions(needs: ExtensionNeeds): Required<OpenExtension<ExtensionApis>> {
  const opened = EXTENSIONS.flatMap((extension) => extension.open?.(needs) ?? []);
  return {
    api: Object.assign({}, ...opened.map(({ api }) => api)),
    problems: async () => (await Promise.all(opened.map(async (each) => each.problems?.() ?? []))).flat(),
    async stop() {
      for (const each of opened) await each.stop?.();
    },
    async close() {
      for (const each of opened) await each.close?.();
    },
  };
}
