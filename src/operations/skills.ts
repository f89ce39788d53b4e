import type { SkillListing } from '../core/listing.js';
import type { LogEntry } from '../core/log.js';
import { TAGS } from '../core/operation.js';
import { listed } from '../core/printout.js';
import { formatProblem } from '../core/problem.js';
import { flag, listOf, number, object, text } from '../schema/builders.js';
import { operation } from './operation.js';

const EDGES = listOf(
  object({ from: text, to: text, kind: { enum: ['dependency', 'step', 'fallback', 'event'] } }, { label: text }),
);
const HIT = object({
  id: text,
  score: number,
  description: text,
  version: text,
  tags: listOf(text),
  side_effect: flag,
});

export const SKILL_OPERATIONS = [
  operation({
    name: 'listSkills',
    summary: 'List the skills, broken ones included',
    who: 'anyone',
    input: { tags: TAGS },
    route: 'GET /v1/skills',
    answer: 'SkillPage',
    paged: true,
    method: 'list',
    run: ({ skills }, caller, { tags }) => skills.list(caller, tags),
    command: {
      usage: 'list',
      print: (skills, { tags }, { dir }) =>
        listed(skills, {
          header: ['ID', 'VERSION', 'STATUS', 'DESCRIPTION'],
          row: (skill) => [skill.id, skill.version, stateOf(skill), skill.description],
          none: tags
            ? 'No skill has those tags.'
            : `No skills in ${dir}. A skill is a folder skills/NAME with a skill.yaml or a SKILL.md.`,
          notes: notesOn(skills),
        }),
    },
  }),
  operation({
    name: 'showSkill',
    summary: 'Show a skill and its manifest',
    who: 'anyone',
    route: 'GET /v1/skills/{id}',
    answer: 'SkillDetail',
    method: 'show',
    run: ({ skills }, caller, { id }) => skills.show(caller, id),
  }),
  operation({
    name: 'showSkillGraph',
    summary: 'Show what a skill needs and what needs it',
    who: 'anyone',
    input: { format: { type: 'string', enum: ['text', 'mermaid'], description: 'Adds a drawing in this format.' } },
    route: 'GET /v1/skills/{id}/graph',
    answer: object({ skill: text, needs: EDGES, needed_by: EDGES }, { drawing: text }),
    async run({ graphs, skills }, caller, { id, format }) {
      await skills.whenRead();
      const graph = graphs.of(caller, id);
      if (!format) return graph;
      const { asMermaid, asText } = await import('../catalog/relations/draw-graph.js');
      return { ...graph, drawing: format === 'mermaid' ? asMermaid(graph) : asText(graph) };
    },
  }),
  operation({
    name: 'searchSkills',
    summary: 'Find the skills that suit a request',
    who: 'anyone',
    input: {
      q: { type: 'string', required: true, argument: true, description: 'What is to be done, in plain words.' },
      limit: {
        type: 'integer',
        placeholder: 'n',
        description: 'How many skills at most: 1 to 100, and 10 unless given.',
      },
      tags: TAGS,
      group: { type: 'string', placeholder: 'name', description: 'Keeps the skills of this group.' },
      owner: { type: 'string', placeholder: 'name', description: 'Keeps the skills of this owner.' },
      status: {
        type: 'string',
        enum: ['ready', 'deprecated', 'unused'],
        description: 'Keeps the skills with this status, or those with no calls in 7 days.',
      },
    },
    route: 'GET /v1/search',
    answer: object({ items: listOf(HIT) }),
    method: 'search',
    async run({ search, skills, insight }, caller, { q, status, ...filters }) {
      if (!status) return search.find(caller, q, filters);
      const kept =
        status === 'unused'
          ? (await insight.health(caller)).items.filter(({ unused }) => unused)
          : (await skills.list(caller)).filter((skill) => skill.current && skill.status === status);
      return search.find(caller, q, { ...filters, among: kept.map(({ id }) => id) });
    },
    command: {
      usage: 'search <text...>',
      argumentHelp: 'what is to be done, in plain words',
      print: (hits) =>
        listed(hits, {
          header: ['ID', 'SCORE', 'DESCRIPTION'],
          row: ({ id, score, description }) => [id, score.toFixed(2), description],
          none: 'No skill matches. Try other words, or "skillyard list".',
        }),
    },
  }),
] as const;

function stateOf({ status, current, rollout_percent }: SkillListing): string {
  if (rollout_percent !== undefined) return `${status}, ${rollout_percent}% rollout`;
  return current || status === 'broken' ? status : `${status}, not current`;
}

function notesOn(skills: SkillListing[]): LogEntry[] {
  const errors = skills.flatMap(({ problems }) => problems ?? []).filter(({ severity }) => severity === 'error');
  return [
    ...skills.flatMap(({ id, note }): LogEntry[] => (note ? [{ level: 'info', skill: id, message: note }] : [])),
    ...errors.map((problem): LogEntry => ({ level: 'warn', message: formatProblem(problem) })),
  ];
}
