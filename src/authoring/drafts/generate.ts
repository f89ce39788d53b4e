import { SkillError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { furnish, type SkillFiles } from '../scaffold/add-skills.js';
import { findSkills } from '../scaffold/project-skills.js';
import type { OpenRuntime } from '../testing/test-project.js';
import { BRIEFING } from './briefing.js';
import { type Draft, DraftStore } from './draft-store.js';
import { readReply } from './read-reply.js';
import { tryFiles } from './try-files.js';

export interface GenerateOptions {
  dir: string;
  request: string;
  id?: string | undefined;
  rounds: number;
  model: { name: string; reply(messages: JsonObject[]): Promise<string> };
  openRuntime: OpenRuntime;
  report(message: string): void;
}

/** Asks until the skill passes or the rounds run out, and keeps the last answer that was within bounds as a draft. */
export async function generateDraft(options: GenerateOptions): Promise<Draft> {
  const { dir, request, id: wanted, rounds, openRuntime } = options;
  const model = options.model.name;
  const store = new DraftStore(dir);
  const skills = await findSkills(dir);
  const idFault = (id: string): string | undefined => {
    if (wanted && id !== wanted) return `The id must be "${wanted}".`;
    const taken =
      store.ids().includes(id) || skills.some((skill) => skill.id === id || skill.folder === `skills/${id}`);
    return taken ? `A skill or a draft already has the id "${id}". Choose another.` : undefined;
  };
  const clash = wanted && idFault(wanted);
  if (clash) throw new SkillError('INVALID_INPUT', clash);

  const opening: JsonObject[] = [
    { role: 'system', content: BRIEFING },
    { role: 'user', content: wanted ? `${request}\n\nIts id is "${wanted}".` : request },
  ];
  let messages = opening;
  let kept: { id: string; files: SkillFiles; faults: string[]; rounds: number } | undefined;
  let faults: string[] = [];
  for (let round = 1; round <= rounds; round++) {
    options.report(`Asking ${model} (round ${round} of at most ${rounds}).`);
    let answer: string;
    try {
      answer = await options.model.reply(messages);
    } catch (error) {
      if (!kept || !(error instanceof SkillError)) throw error;
      options.report(error.message);
      break;
    }
    const reply = await readReply(answer, idFault);
    if ('faults' in reply) faults = reply.faults;
    else {
      const { id } = reply.manifest;
      faults = await tryFiles(id, reply.files, options.dir, openRuntime);
      kept = { id, files: await furnish(reply.files), faults, rounds: round };
    }
    if (faults.length === 0) break;
    const list = faults.map((fault) => `- ${fault}`).join('\n');
    options.report(`It did not pass:\n${list}`);
    // Only the latest attempt goes back, so that the prompt does not outgrow a small model.
    messages = [
      ...opening,
      { role: 'assistant', content: answer.slice(0, 64 * 1024) },
      { role: 'user', content: `That did not pass:\n${list}\n\nCorrect it, and give every file again, whole.` },
    ];
  }
  if (!kept) {
    const message = `No answer of ${model} could be used, so there is no draft. The last one: ${faults.join(' ')}`;
    throw new SkillError('INVALID_OUTPUT', message);
  }
  const { files, ...outcome } = kept;
  store.add({ ...outcome, request, model, created_at: new Date().toISOString() }, files);
  return store.read(kept.id);
}
