import { isAdmin, requireIdentity } from '../../../auth/permissions.js';
import { type Caller, localModel, operator, ownerOf } from '../../../core/caller.js';
import { SkillError } from '../../../core/errors.js';
import type { Skill } from '../../../core/skill.js';
import { MAX_LIMIT } from '../../../search/search.js';
import type { AgentOptions } from '../agent.js';
import { Toolbox } from '../toolbox.js';
import { Conversation, type ConversationOptions } from './conversation.js';
import type { AskResult } from './outcome.js';
import { traceAsk } from './trace-model.js';

const MAX_TEXT_CHARS = 100_000;

export interface AskOptions extends ConversationOptions {
  tags?: readonly string[] | undefined;
  group?: string | undefined;
  /** At most `llm.max_steps`, which is also the default. */
  maxSteps?: number | undefined;
}

/** Rejects only while no skill has been called. After that, a failure is a result that lists the calls. */
export function ask(project: AgentOptions, caller: Caller, text: string, options: AskOptions): Promise<AskResult> {
  return traceAsk(project, caller, options.traceparent, (traceparent) =>
    answer(project, caller, text, { ...options, traceparent }),
  );
}

async function answer(project: AgentOptions, caller: Caller, text: string, options: AskOptions): Promise<AskResult> {
  requireIdentity(caller, 'ask the model');
  if (!isAdmin(caller) && !project.resolver.mayCallAny(caller)) {
    throw new SkillError(
      'FORBIDDEN',
      'Your roles allow no skill, so there is nothing to ask for. Ask an admin for a role.',
    );
  }
  const { max_steps, shortlist, result_chars } = project.llm.endpoint();
  const { maxSteps = max_steps } = options;
  if (typeof text !== 'string' || text.trim() === '')
    throw new SkillError('INVALID_INPUT', 'Say in words what you want.');
  if (text.length > MAX_TEXT_CHARS) {
    throw new SkillError('TOO_LARGE', `A request may have ${MAX_TEXT_CHARS} characters. Send larger data as a file.`);
  }
  if (!Number.isInteger(maxSteps) || maxSteps < 1 || maxSteps > max_steps) {
    throw new SkillError(
      'INVALID_INPUT',
      `The step limit must be a whole number from 1 to ${max_steps} (llm.max_steps).`,
    );
  }
  const group = options.group?.trim().toLowerCase();
  const candidates = project.resolver
    .callable(caller, options.tags)
    .filter(({ manifest }) => !group || manifest.group?.toLowerCase() === group);
  const skills = await chooseSkills(project, caller, text, candidates, { ...options, limit: shortlist });
  options.onEvent?.({ type: 'shortlist', skills });
  if (skills.length === 0) return { status: 'no_skills', calls: [], pending: [], steps: 0 };
  const offer = { skills, resultReader: true, maxResultChars: result_chars };
  const forScripts = group ? { skills: candidates.map(({ id }) => id) } : { tags: options.tags };
  const toolbox = new Toolbox(project, caller, offer, forScripts);
  return new Conversation(project, toolbox, options).hold(text, maxSteps);
}

async function chooseSkills(
  project: AgentOptions,
  caller: Caller,
  text: string,
  candidates: readonly Skill[],
  { tags, group, limit }: AskOptions & { limit: number },
): Promise<string[]> {
  // A local model works for the operator, so a circuit that is open for the operator counts for the model too.
  const askers = ownerOf(caller) === ownerOf(localModel(caller.door)) ? [caller, operator(caller.door)] : [caller];
  const healthy = new Set(
    candidates.filter((skill) => !askers.some((asker) => project.circuitIsOpen(skill, asker))).map(({ id }) => id),
  );
  const spare = Math.min(candidates.length - healthy.size, MAX_LIMIT - limit);
  const hits = await project.search.find(caller, text, { limit: limit + spare, tags, group });
  const found = hits.map(({ id }) => id).filter((id) => healthy.has(id));
  // Where all of them fit, a skill that shares no word with the request is offered too.
  if (healthy.size <= limit) return [...new Set([...found, ...healthy])];
  // No search for a task finds a skill that is for any task.
  const general = candidates.filter(({ id, traits }) => traits.callerCode && healthy.has(id)).map(({ id }) => id);
  return found.length === 0 ? [] : [...new Set([...found.slice(0, limit), ...general])];
}
