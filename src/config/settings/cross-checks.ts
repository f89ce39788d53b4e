import type { Settings } from '../settings.js';
import { checkHosts } from '../yaml/fields.js';
import { type Finding, quote } from '../yaml/finding.js';
import { type NamedRole, rolesListedAt } from './section.js';

/** An entry that can never match would lock its users out with no word why. */
export function checkSites({ allowed_hosts, allowed_origins }: Settings['http']): Finding[] {
  const findings: Finding[] = [];
  checkHosts(allowed_hosts, ['http', 'allowed_hosts'], findings);
  allowed_origins.forEach((entry, index) => {
    const bare = entry.toLowerCase().replace(/\/$/, '');
    if (/^[a-z][\w+.-]*:\/\/[^\s/*?#@]+$/.test(bare)) return;
    const fix = 'Write a scheme and a host, with no path or wildcard, such as https://app.example.com.';
    findings.push({ path: ['http', 'allowed_origins', index], message: `${quote(entry)} is not an origin.`, fix });
  });
  return findings;
}

export function checkRoleNames({ roles, access, triggers, telemetry, skills }: Settings, more: NamedRole[]): Finding[] {
  const named: NamedRole[] = [
    [['access', 'anonymous_role'], access.anonymous_role],
    [['access', 'oidc', 'default_role'], access.oidc?.default_role],
    ...Object.entries(access.oidc?.role_map ?? {}).flatMap(([value, names]) =>
      rolesListedAt(['access', 'oidc', 'role_map', value], names),
    ),
    [['triggers', 'role'], triggers.role],
    [['telemetry', 'metrics_role'], telemetry.metrics_role],
    ...Object.entries(skills).map(([id, skill]): NamedRole => [['skills', id, 'trigger_role'], skill.trigger_role]),
    ...more,
  ];
  return named.flatMap(([path, name]) =>
    name === undefined || name === 'admin' || Object.hasOwn(roles, name)
      ? []
      : [{ path, message: `There is no role ${quote(name)}.`, fix: 'Add it under "roles", or correct the name.' }],
  );
}
