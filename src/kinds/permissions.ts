import type { KindSections, Manifest, Trigger } from '../core/manifest.js';
import type { Skill } from '../core/skill.js';
import { dataNameOf } from '../sandbox/folders/data-name.js';
import type * as all from './all.js';
import { type KeyRights, NO_RIGHTS } from './key-rights.js';
import { KINDS, kindOf } from './kinds.js';

/** These hold several keys, and each of those gets a row. */
type Nested = 'network_policy' | 'limits' | 'filesystem';
type ManifestKey = Exclude<keyof Manifest, Nested> | { [K in Nested]: `${K}.${keyof Manifest[K] & string}` }[Nested];
type KeyOfKind = { [N in keyof typeof all]: keyof (typeof all)[N]['rights'] }[keyof typeof all] & keyof KindSections;

const ofKinds = Object.fromEntries(KINDS.flatMap(({ rights }) => Object.entries(rights))) as Record<
  KeyOfKind,
  KeyRights
>;

/** What each key of a manifest grants, in the order that a review shows it. A key without a row does not compile. */
const TABLE: Record<ManifestKey, KeyRights> = {
  ...ofKinds,
  'network_policy.allowed_hosts': {
    review: ['hosts', ({ network_policy }) => network_policy.allowed_hosts],
    // The operator's list, where there is one.
    process: ({ allowedHosts }) => allowedHosts.toSorted(),
  },
  required_secrets: {
    review: ['secrets', ({ required_secrets }) => required_secrets],
    process: ({ manifest }) => manifest.required_secrets.toSorted(),
  },
  dependencies: {
    review: ['dependencies', ({ dependencies }) => dependencies],
    process: ({ manifest }) => manifest.dependencies,
  },
  fallback_skill_id: { review: ['fallback', ({ fallback_skill_id: id }) => (id ? [id] : [])], process: false },
  emits: { review: ['events', ({ emits }) => emits], process: false },
  triggers: { review: ['triggers', ({ triggers }) => triggers.map(describeTrigger)], process: false },
  side_effect: {
    review: [
      'side_effects',
      ({ side_effect }, { inheritsEffects }) => [side_effect ? 'yes' : inheritsEffects ? 'those of its steps' : 'no'],
    ],
    process: false,
  },
  approval_required: {
    review: ['approval', ({ approval_required }) => [approval_required ? 'for each call' : 'not needed']],
    process: false,
  },
  auth_required: {
    review: ['anonymous_callers', ({ auth_required }) => (auth_required ? ['refused'] : [])],
    process: false,
  },
  // Roles follow tags and group.
  tags: { review: ['tags', ({ tags }) => tags], process: false },
  group: { review: ['group', ({ group }) => (group ? [group] : [])], process: false },
  'limits.memory_mb': {
    review: [
      'memory',
      ({ limits }, { sandboxed, runsCommands }) => (sandboxed || runsCommands ? [`${limits.memory_mb} MB`] : []),
    ],
    process: ({ manifest }) => manifest.limits.memory_mb,
  },
  install_scripts: {
    review: ['install_scripts', ({ install_scripts = [] }) => install_scripts],
    process: ({ manifest }) => manifest.install_scripts?.toSorted(),
  },
  programs: {
    review: ['programs', ({ programs = [] }) => programs],
    process: ({ manifest }) => manifest.programs?.toSorted(),
  },
  'filesystem.scratch': {
    review: ['scratch', ({ filesystem }) => [filesystem.scratch ? 'yes' : 'no']],
    process: ({ manifest }) => manifest.filesystem.scratch,
  },
  'filesystem.data': {
    review: [
      'data',
      ({ filesystem, isolation }) =>
        filesystem.data ? [isolation === 'shared' ? 'kept, shared by all callers' : 'kept for each caller'] : [],
    ],
    process: (skill) => skill.manifest.filesystem.data === true && dataNameOf(skill),
  },
  'filesystem.folders': {
    review: [
      'folders',
      ({ filesystem }) => Object.entries(filesystem.folders ?? {}).map(([name, access]) => `${name} (${access})`),
    ],
    process: ({ folders }) => folders,
  },
  cache: {
    review: ['cache', ({ cache }) => (cache === 'shared' ? ['shared by all callers'] : [])],
    process: ({ manifest }) => manifest.cache,
  },
  isolation: {
    review: ['isolation', ({ isolation }) => (isolation === 'shared' ? ['processes shared by all callers'] : [])],
    process: ({ manifest }) => manifest.isolation === 'shared',
  },

  kind: { review: false, process: ({ kind }) => kind },
  entry: { review: false, process: ({ manifest }) => manifest.entry },
  config_schema: { review: false, process: ({ config }) => config },
  pool: { review: false, process: ({ manifest }) => manifest.pool },

  id: NO_RIGHTS,
  version: NO_RIGHTS,
  name: NO_RIGHTS,
  description: NO_RIGHTS,
  owner: NO_RIGHTS,
  metadata: NO_RIGHTS,
  input_schema: NO_RIGHTS,
  output_schema: NO_RIGHTS,
  examples: NO_RIGHTS,
  latency_goal_ms: NO_RIGHTS,
  retry_policy: NO_RIGHTS,
  circuit_breaker: NO_RIGHTS,
  timeout_ms: NO_RIGHTS,
  'network_policy.timeout_ms': NO_RIGHTS,
  'limits.calls_per_process': NO_RIGHTS,
  'limits.queue_timeout_ms': NO_RIGHTS,
  'limits.max_concurrent': NO_RIGHTS,
  'limits.calls_per_minute': NO_RIGHTS,
};

/** What a manifest asks of whoever runs it. */
export function permissionsOf(manifest: Manifest): Record<string, string[]> {
  const { traits } = kindOf(manifest);
  return Object.fromEntries(
    Object.values(TABLE).flatMap(({ review }) => (review ? [[review[0], review[1](manifest, traits)]] : [])),
  );
}

/** The tools of an MCP server share a process only if this is the same for them. The values of secrets divide them further. */
export function profileOf(skill: Skill): string {
  return JSON.stringify(Object.values(TABLE).map(({ process }) => process && process(skill)));
}

function describeTrigger(trigger: Trigger): string {
  if ('event' in trigger) return `event ${trigger.event}`;
  const { cron, timezone, input } = trigger;
  return ['cron', cron, timezone, input && JSON.stringify(input)].filter(Boolean).join(' ');
}
