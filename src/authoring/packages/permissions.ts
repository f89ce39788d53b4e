import type { Manifest } from '../../core/manifest.js';
import { formatPackage, type McpTool } from '../../core/mcp-tool.js';

export interface PermissionChange {
  name: string;
  added: string[];
  removed: string[];
  kept: string[];
}

/** What a manifest asks of whoever runs it. Roles follow tags and group, so those count too. */
export function permissionsOf(manifest: Manifest): Record<string, string[]> {
  const { kind, side_effect, group, fallback_skill_id: fallback } = manifest;
  return {
    mcp_server: manifest.mcp ? describeServer(manifest.mcp) : [],
    hosts: manifest.network_policy.allowed_hosts,
    secrets: manifest.required_secrets,
    dependencies: manifest.dependencies,
    fallback: fallback ? [fallback] : [],
    events: manifest.emits,
    triggers: manifest.triggers.map((trigger) => {
      if ('event' in trigger) return `event ${trigger.event}`;
      const { cron, timezone, input } = trigger;
      return ['cron', cron, timezone, input && JSON.stringify(input)].filter(Boolean).join(' ');
    }),
    side_effects: [side_effect ? 'yes' : kind === 'steps' ? 'those of its steps' : 'no'],
    approval: [manifest.approval_required ? 'for each call' : 'not needed'],
    anonymous_callers: manifest.auth_required ? ['refused'] : [],
    tags: manifest.tags,
    group: group ? [group] : [],
    memory: kind === 'code' ? [`${manifest.limits.memory_mb} MB`] : [],
    scratch: [manifest.filesystem.scratch ? 'yes' : 'no'],
    cache: manifest.cache === 'shared' ? ['shared by all callers'] : [],
    isolation: manifest.isolation === 'shared' ? ['processes shared by all callers'] : [],
  };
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

/** This is all the code that such a skill runs. */
function describeServer({ server, tool }: McpTool): string[] {
  const env = Object.entries(server.env).map(([name, value]) => `${name}=${value}`);
  const started = [server.registry, formatPackage(server), server.command, ...server.args].filter(Boolean).join(' ');
  return [started, ...(tool === undefined ? [] : [`tool ${tool}`]), ...env];
}
