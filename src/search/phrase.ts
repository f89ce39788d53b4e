import type { Skill } from '../core/skill.js';
import { FIELD_CHARACTERS } from './skill-text.js';

/** For a query such as "hello" or "who am I", of which the index holds no word: a score for each skill that says it. */
export function byPhrase(query: string, skills: readonly Skill[]): Float64Array {
  const words = query.match(/[a-z]+/gi);
  if (!words) return new Float64Array(skills.length);
  const phrase = new RegExp(`(?<![a-z])${words.join('[^a-z]+')}(?![a-z])`, 'i');
  return Float64Array.from(skills, ({ id, manifest: { name = '', description } }) =>
    phrase.test(id) || phrase.test(name) ? 2 : Number(phrase.test(description.slice(0, FIELD_CHARACTERS))),
  );
}
