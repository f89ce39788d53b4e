import type * as z from 'zod';
import type { Settings } from '../settings.js';
import type { Finding, KeyPath } from '../yaml/finding.js';

export type NamedRole = [KeyPath, name: string | undefined];

export type SettingsWith<Keys extends z.ZodRawShape> = Settings & z.output<z.ZodObject<Keys>>;

/** Keys that an extension adds to skillyard.yaml, and their checks. */
export interface SettingsSection<All extends Settings = Settings> {
  keys: z.ZodRawShape;
  /** Finds what the schema cannot, such as a key that needs another. */
  check?(settings: All): Finding[];
  /** Each of these must be one of `roles`. */
  namedRoles?(settings: All): NamedRole[];
  /** Whether only a server reads this key, so that other processes may leave its environment variable unset. */
  onlyServerReads?(path: KeyPath): boolean;
}

export function rolesListedAt(path: KeyPath, names: string[]): NamedRole[] {
  return names.map((name, at) => [[...path, at], name]);
}
