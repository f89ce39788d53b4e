import { operation } from './operation.js';

const SWITCHES = { admin: 'enable, disable or deprecate a skill' };
const NOTE = { note: { type: 'string', placeholder: 'text', description: 'Why, or what to use instead.' } } as const;
const ANY_VERSION = 'id for every version, or id@version for one';
const ONE_VERSION = 'the version, as echo@1.2.0';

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
    },
    route: 'POST /v1/skills/{id}/rollout',
    method: 'releases.rollout',
    run: ({ releases }, caller, { id, percent, allow_major }) =>
      releases.rollout(caller, id, { percent, allowMajor: allow_major === true }),
    command: {
      usage: 'rollout <id@version>',
      argumentHelp: ONE_VERSION,
      print: (_, { id, percent }) => ({
        json: { ok: true, skill: id, percent },
        text:
          percent === 0
            ? `Ended the rollout of ${id}.`
            : `${id} now gets ${percent}% of the calls that name no version.`,
      }),
    },
  }),
  operation({
    name: 'promoteSkill',
    summary: 'Make a version the current one',
    who: { admin: 'promote a version' },
    route: 'POST /v1/skills/{id}/promote',
    method: 'releases.promote',
    run: ({ releases }, caller, { id }) => releases.promote(caller, id),
    command: {
      usage: 'promote <id@version>',
      argumentHelp: ONE_VERSION,
      print: (_, { id }) => ({ json: { ok: true, skill: id }, text: `${id} is now the current version.` }),
    },
  }),
] as const;
