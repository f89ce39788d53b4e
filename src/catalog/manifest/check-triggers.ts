import { DEFAULT_SETTINGS } from '../../config/settings.js';
import { type Finding, quote } from '../../config/yaml/finding.js';
import { messageOf } from '../../core/errors.js';
import type { Json, JsonObject } from '../../core/json.js';
import type { Trigger } from '../../core/manifest.js';
import type { WrittenManifest } from './manifest-schema.js';

type Schedule = Extract<Trigger, { cron: string }>;

/** A bare name is an event, and one trigger needs no list. */
export function spellOutTriggers(written: Json): Json {
  const list = typeof written === 'string' ? written.split(',') : [written].flat();
  return list.map((trigger) => (typeof trigger === 'string' ? { event: trigger } : trigger));
}

/** Without `inputSchema`, a schedule's input goes unchecked. */
export async function checkTriggers(
  written: WrittenManifest['triggers'],
  inputSchema: JsonObject | undefined,
  findings: Finding[],
): Promise<Trigger[]> {
  const triggers = new Map<string, Trigger>();
  for (const [at, { event, cron, timezone, input }] of written.entries()) {
    const report = ({ path, ...finding }: Finding): void =>
      void findings.push({ ...finding, path: ['triggers', at, ...path] });
    let trigger: Trigger;
    if (cron !== undefined && event === undefined) {
      trigger = { cron, ...(timezone && { timezone }), ...(input && { input }) };
      const found = (await checkSchedule(trigger)) ?? (inputSchema && (await checkInput(trigger, inputSchema)));
      if (found) report(found);
    } else if (event !== undefined && cron === undefined) {
      trigger = { event };
      if (timezone ?? input) {
        const key = input ? 'input' : 'timezone';
        report({
          path: [key],
          message: `"${key}" belongs to a schedule.`,
          fix: "Remove it: an event's data is the input.",
        });
      }
    } else {
      report({ path: [], message: 'A trigger has either "event" or "cron".', fix: 'Start each trigger with a "-".' });
      continue;
    }
    const key = JSON.stringify(trigger);
    if (triggers.has(key))
      report({ severity: 'warning', path: [], message: 'This trigger is given twice.', fix: 'Keep one.' });
    triggers.set(key, trigger);
  }
  return [...triggers.values()];
}

async function checkSchedule({ cron, timezone = 'UTC' }: Schedule): Promise<Finding | undefined> {
  try {
    new Intl.DateTimeFormat('en', { timeZone: timezone }).format();
  } catch {
    return {
      path: ['timezone'],
      message: `${quote(timezone)} is not a time zone.`,
      fix: 'Name one such as Europe/Paris.',
    };
  }
  const { Cron } = await import('croner');
  const fix = 'Give minute, hour, day, month and weekday, as in "0 9 * * 1-5".';
  try {
    // The library would take text with a colon for one date.
    if (cron.includes(':')) return { path: ['cron'], message: `${quote(cron)} is not a cron schedule.`, fix };
    if (new Cron(cron, { timezone }).nextRun()) return undefined;
    return { path: ['cron'], message: `The schedule ${quote(cron)} never comes round.`, fix };
  } catch (error) {
    const cause = messageOf(error)
      .replace(/^CronPattern: |\.$/g, '')
      .slice(0, 200);
    return { path: ['cron'], message: `${quote(cron)} is not a cron schedule: ${cause}.`, fix };
  }
}

async function checkInput({ input = {} }: Schedule, schema: JsonObject): Promise<Finding | undefined> {
  const { compileInput } = await import('../../schema/input.js');
  try {
    compileInput(schema)(input, DEFAULT_SETTINGS.limits);
    return undefined;
  } catch (error) {
    const message = `Every call of this schedule would be refused. ${messageOf(error)}`;
    return { path: ['input'], message, fix: 'Give the trigger an "input" that fits input_schema.' };
  }
}
