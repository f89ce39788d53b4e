import type { Manifest } from '../../core/manifest.js';
import { permissionsOf } from '../../kinds/permissions.js';

export interface PermissionChange {
  name: string;
  added: string[];
  removed: string[];
  kept: string[];
}

/** Every permission, changed or not. With no earlier manifest, all that it asks for is added. */
export function diffPermissions(earlier: Manifest | undefined, next: Manifest): PermissionChange[] {
  const before = earlier ? permissionsOf(earlier) : {};
  return Object.entries(permissionsOf(next)).map(([name, values]) => diffValues(name, before[name] ?? [], values));
}

export function diffValues(name: string, earlier: string[], next: string[]): PermissionChange {
  const [had, has] = [new Set(earlier), new Set(next)];
  return {
    name,
    added: [...has].filter((value) => !had.has(value)),
    removed: [...had].filter((value) => !has.has(value)),
    kept: [...has].filter((value) => had.has(value)),
  };
}
