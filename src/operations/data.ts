import type { Caller } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { Runtime } from '../runtime/runtime.js';
import { dataNameOf } from '../sandbox/folders/data-name.js';
import type { DataListing } from '../sandbox/folders/data-store.js';
import { integer, listOf, object, text } from '../schema/builders.js';
import { operation } from './operation.js';

const BY_SKILL = { argumentHelp: 'its id, or the name that "data list" shows', refusesRepeats: true } as const;

export const DATA_OPERATIONS = [
  operation({
    name: 'listData',
    summary: 'Show the data that skills keep, by caller',
    who: { admin: "list skills' data" },
    input: { skill: { type: 'string', placeholder: 'id', description: 'Keeps only the data of this skill.' } },
    route: 'GET /v1/data',
    answer: object({ items: listOf(object({ name: text, path: text })) }),
    method: 'data.list',
    run: (runtime, caller, { skill }) => runtime.data.list(skill ? nameFor(runtime, caller, skill) : undefined),
    command: {
      usage: 'data list',
      print: (listings) =>
        listings.length === 0
          ? { text: 'There is no data.' }
          : { rows: [['SKILL', 'CALLER', 'BYTES', 'PATH'], ...listings.map(rowOf)] },
    },
  }),
  operation({
    name: 'deleteData',
    summary: "Delete a skill's data, for one user or for all, and end the processes that use it",
    who: { admin: "delete a skill's data" },
    input: {
      user: { type: 'string', placeholder: 'id', description: "Deletes this user's data." },
      tenant: { type: 'string', placeholder: 'name', description: "That user's tenant." },
      all: { type: 'boolean', description: "Deletes every caller's data." },
    },
    route: 'DELETE /v1/data/{skill}',
    answer: object({ deleted: integer }),
    method: 'data.delete',
    async run(runtime, caller, { skill, user, tenant, all = false }) {
      // A script's unset variable must not delete everyone's data.
      if (all ? user !== undefined || tenant !== undefined : !user)
        throw new SkillError('INVALID_INPUT', 'Say whose data to delete, with either "user" or "all".');
      const name = nameFor(runtime, caller, skill);
      const deleted = await runtime.data.delete(name, user ? { id: user, tenant: tenant || undefined } : undefined);
      if (deleted === undefined) throw noData(skill, user);
      const detail = { deleted, ...(user && { user }), ...(tenant && { tenant }) };
      await runtime.access.audit.record({ actor: caller, action: 'data.deleted', subject: name, detail });
      return { deleted };
    },
    command: {
      usage: 'data delete <skill>',
      ...BY_SKILL,
      print: (_, { skill, user }) => ({ text: `Deleted the data that ${skill} kept for ${user ?? 'all callers'}.` }),
    },
  }),
  operation({
    name: 'keepData',
    summary: 'Give a skill the data that an earlier skill of its id left',
    who: { admin: "pass a skill's data on" },
    route: 'POST /v1/data/{skill}/keep',
    method: 'data.keep',
    async run(runtime, caller, { skill }) {
      const [name] = await runtime.data.hold([nameFor(runtime, caller, skill)], false);
      if (name === undefined) throw noData(skill);
      await runtime.access.audit.record({ actor: caller, action: 'data.kept', subject: name });
    },
    command: {
      usage: 'data keep <skill>',
      ...BY_SKILL,
      print: (_, { skill }) => ({ text: `${skill} may use the data that is kept under its name.` }),
    },
  }),
] as const;

/** Data outlasts its skill, so a name that is no skill's id stands for itself. */
function nameFor({ skills }: Runtime, caller: Caller, given: string): string {
  const skill = /^[\w-]+$/.test(given) ? skills.find(caller, given) : undefined;
  return skill ? dataNameOf(skill) : given;
}

function noData(skill: string, user?: string): SkillError {
  const whose = user ? ` for "${user}"` : '';
  return new SkillError('NOT_FOUND', `"${skill}" keeps no data${whose}. "skillyard data list" shows what there is.`);
}

function rowOf({ name, user = 'all callers', tenant, bytes, path, held }: DataListing): string[] {
  return [held ? `${name} (held)` : name, tenant ? `${user} (${tenant})` : user, String(bytes ?? 'unknown'), path];
}
