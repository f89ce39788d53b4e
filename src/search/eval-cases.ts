import { readBounded } from '../config/read-bounded.js';
import { messageOf, SkillError } from '../core/errors.js';
import { isObject } from '../core/json.js';
import { nearest } from '../core/nearest.js';
import type { Skill } from '../core/skill.js';
import { parseJson } from '../schema/parse-json.js';

/** A request, and the skills that would serve it. */
export interface EvalCase {
  query: string;
  relevant: string[];
}

const MAX_FILE_BYTES = 16 * 1024 * 1024;
const SHAPE =
  'Write one object on each line, such as {"query": "100 dollars in yuan", "relevant": ["currency-converter"]}.';

/** Skills that give the same request are all right answers to it. */
export function casesOfExamples(skills: readonly Skill[]): EvalCase[] {
  const byQuery = new Map<string, Set<string>>();
  for (const { id, manifest } of skills) {
    for (const { request } of manifest.examples) {
      const query = request?.trim();
      if (query) byQuery.set(query, (byQuery.get(query) ?? new Set<string>()).add(id));
    }
  }
  if (byQuery.size > 0) return [...byQuery].map(([query, ids]) => ({ query, relevant: [...ids] }));
  const message = 'No skill has an example with a "request". Add some to skill.yaml, or give a JSONL file of queries.';
  throw new SkillError('INVALID_INPUT', message);
}

/** Reads JSON Lines. A label that names no skill is refused, since it would pass for a fault of the search. */
export function casesOfFile(path: string, skills: readonly Skill[]): EvalCase[] {
  const ids = new Set(skills.map(({ id }) => id));
  const cases = readText(path)
    .split(/\r\n?|\n/)
    .flatMap((line, at) => {
      try {
        return line.trim() === '' ? [] : [caseOf(line.trim(), ids)];
      } catch (error) {
        throw new SkillError('INVALID_INPUT', `${path}:${at + 1}: ${messageOf(error)}`);
      }
    });
  if (cases.length === 0) throw new SkillError('INVALID_INPUT', `${path} holds no queries. ${SHAPE}`);
  return cases;
}

function readText(path: string): string {
  let text: string;
  try {
    text = new TextDecoder().decode(readBounded(path, MAX_FILE_BYTES, 'the limit'));
  } catch (error) {
    throw new SkillError('INVALID_INPUT', `Cannot read ${path}: ${messageOf(error)}.`);
  }
  if (!text.includes('\0') && !text.includes('\uFFFD')) return text;
  throw new SkillError('INVALID_INPUT', `${path} is not UTF-8 text. Save it as UTF-8.`);
}

function caseOf(line: string, ids: ReadonlySet<string>): EvalCase {
  let row: unknown;
  try {
    row = parseJson(line);
  } catch (error) {
    throw new Error(`The line is not JSON (${messageOf(error)}). ${SHAPE}`);
  }
  if (!isObject(row) || typeof row.query !== 'string' || row.query.trim() === '') {
    throw new Error(`The line has no "query" text. ${SHAPE}`);
  }
  const labels = [row.relevant].flat();
  if (labels.length === 0 || !labels.every((label) => typeof label === 'string')) {
    throw new Error(`"relevant" must list at least one skill id. ${SHAPE}`);
  }
  const relevant = [...new Set(labels.map((label) => label.trim().toLowerCase()))];
  const unknown = relevant.find((id) => !ids.has(id));
  if (unknown === undefined) return { query: row.query.trim(), relevant };
  const [near] = nearest(unknown, [...ids], 1);
  throw new Error(`No working skill has the id ${JSON.stringify(unknown)}.${near ? ` Did you mean ${near}?` : ''}`);
}
