import type { ReleaseEffects } from '../catalog/releases/release-commands.js';
import type { Printout } from '../core/printout.js';
import { listOf, number, object, text } from '../schema/builders.js';
import { operation } from './operation.js';

const SWITCHES = { admin: 'enable, disable or deprecate a skill' };
const NOTE = { note: { type: 'string', placeholder: 'text', description: 'Why, or what to use instead.' } } as const;
const ANY_VERSION = 'give id for every version, or id@version for one';
const ONE_VERSION = 'the version, as echo@1.2.0';
const DRY_RUN = {
  dry_run: { type: 'boolean', description: 'Changes nothing, but gives the same refusal or warnings.' },
} as const;
const EFFECTS = object(
  { ok: { const: true } },
  { warnings: listOf(text), ends_rollout: object({ version: text, percent: number }) },
);

export const RELEASE_OPERATIONS = [
  operation({
    name: 'enableSkill',
    summary: 'Switch a disabled or deprecated skill back on',
    who: SWITCHES,
    route: 'POST /v1/skills/{id}/enable',
    method: 'releases.enable',
    run: ({ releases }, caller, { id }) => releases.enable(caller, id),
    command: {
      usage: 'enable <id>',
      argumentHelp: ANY_VERSION,
      print: (_, { id }) => ({ json: { ok: true, skill: id }, text: `Enabled ${id}.` }),
    },
  }),
  operation({
    name: 'disableSkill',
    summary: 'Refuse calls to a skill',
    who: SWITCHES,
    input: NOTE,
    route: 'POST /v1/skills/{id}/disable',
    method: 'releases.disable',
    run: ({ releases }, caller, { id, note }) => releases.disable(caller, id, note),
    command: {
      usage: 'disable <id>',
      argumentHelp: ANY_VERSION,
      print: (_, { id }) => ({ json: { ok: true, skill: id }, text: `Disabled ${id}.` }),
    },
  }),
  operation({
    name: 'deprecateSkill',
    summary: 'Mark a skill as on its way out, and show who still calls it',
    who: SWITCHES,
    input: NOTE,
    route: 'POST /v1/skills/{id}/deprecate',
    answer: 'Deprecation',
    method: 'releases.deprecate',
    run: async ({ releases }, caller, { id, note }) => ({
      ok: true as const,
      recent_callers: await releases.deprecate(caller, id, note),
    }),
    command: {
      usage: 'deprecate <id>',
      argumentHelp: ANY_VERSION,
      print({ recent_callers: callers }, { id }) {
        const json = { ok: true, skill: id, callers };
        if (callers.length === 0) return { json, text: `Deprecated ${id}. Nobody called it in the last 7 days.` };
        const rows = callers.map(({ caller, calls, last_call_at }) => [caller, String(calls), last_call_at]);
        const text = `Deprecated ${id}. Its callers in the last 7 days:`;
        return { json, text, rows: [['CALLER', 'CALLS', 'LAST CALL'], ...rows] };
      },
    },
  }),
  operation({
    name: 'rolloutSkill',
    summary: 'Give a version a share of the calls to the bare id',
    who: { admin: 'roll out a version' },
    input: {
      percent: {
        type: 'number',
        required: true,
        placeholder: '0-100',
        description: 'It is the share, from 0 to 100; 0 ends the rollout.',
      },
      allow_major: { type: 'boolean', description: 'Allows a rollout across major versions.' },
      ...DRY_RUN,
    },
    route: 'POST /v1/skills/{id}/rollout',
    answer: EFFECTS,
    method: 'releases.rollout',
    run: async ({ releases }, caller, { id, percent, allow_major, dry_run }) => ({
      ok: true as const,
      ...(await releases.rollout(caller, id, { percent, allowMajor: allow_major === true, dryRun: dry_run === true })),
    }),
    command: {
      usage: 'rollout <id@version>',
      argumentHelp: ONE_VERSION,
      print: (effects, { id, percent, dry_run }) => ({
        json: { ...effects, skill: id, percent },
        text: dry_run
          ? `Nothing was changed. ${id} would get ${percent}% of the calls that name no version.`
          : percent === 0
            ? `Ended the rollout of ${effects.ends_rollout ? id.split('@')[0] : id}.`
            : `${id} now gets ${percent}% of the calls that name no version.`,
        notes: notesOn(effects),
      }),
    },
  }),
  operation({
    name: 'promoteSkill',
    summary: 'Make a version the current one',
    who: { admin: 'promote a version' },
    input: DRY_RUN,
    route: 'POST /v1/skills/{id}/promote',
    answer: EFFECTS,
    method: 'releases.promote',
    run: async ({ releases }, caller, { id, dry_run }) => ({
      ok: true as const,
      ...(await releases.promote(caller, id, { dryRun: dry_run === true })),
    }),
    command: {
      usage: 'promote <id@version>',
      argumentHelp: ONE_VERSION,
      print: (effects, { id, dry_run }) => ({
        json: { ...effects, skill: id },
        text: dry_run
          ? `Nothing was changed. ${id} would become the current version.`
          : `${id} is now the current version.`,
        notes: notesOn(effects),
      }),
    },
  }),
] as const;

function notesOn({ warnings = [], ends_rollout: ended }: ReleaseEffects): Printout['notes'] {
  const ending = ended ? [`This ends the rollout of ${ended.version}, at ${ended.percent}% of the calls.`] : [];
  return [...warnings, ...ending].map((message) => ({ level: 'warn', message }));
}
