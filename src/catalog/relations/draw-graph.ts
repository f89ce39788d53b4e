import { groupBy } from '../../core/maps.js';
import type { Edge, SkillGraph } from '../graph.js';

/** Past this, a long chain goes on in one column. */
const MAX_INDENT = 20;

export function asText({ skill, needs, needed_by }: SkillGraph): string {
  return [
    skill,
    'Needs:',
    ...tree(skill, needs, 'from', 'to'),
    'Needed by:',
    ...tree(skill, needed_by, 'to', 'from'),
  ].join('\n');
}

/** Ids, versions, step ids and event names hold no quote or bracket, so in quotes they stay text. */
export function asMermaid({ skill, needs, needed_by }: SkillGraph): string {
  const edges = [...needs, ...needed_by];
  const nodes = [...new Set([skill, ...edges.flatMap(({ from, to }) => [from, to])])];
  const names = new Map(nodes.map((node, at) => [node, `n${at}`]));
  const arrows = edges.map((edge) => {
    // An event flows from the skill that emits it.
    const [tail, head] = edge.kind === 'event' ? [edge.to, edge.from] : [edge.from, edge.to];
    const arrow = edge.kind === 'event' || edge.kind === 'fallback' ? '-.->' : '-->';
    return `  ${names.get(tail)} ${arrow}|"${reasonFor(edge)}"| ${names.get(head)}`;
  });
  const boxes = nodes.map((node) => `  ${names.get(node)}["${node}"]`);
  return ['flowchart LR', ...boxes, ...new Set(arrows), '  style n0 stroke-width:3px'].join('\n');
}

/** Each skill is opened once, so a cycle ends and the text grows only with the edges. */
function tree(root: string, edges: Edge[], near: 'from' | 'to', far: 'from' | 'to'): string[] {
  const leaving = groupBy(edges, (edge) => edge[near]);
  const opened = new Set<string>();
  const pending: { edge: Edge; depth: number }[] = [];
  const open = (node: string, depth: number): void => {
    opened.add(node);
    for (const edge of leaving.get(node)?.toReversed() ?? []) pending.push({ edge, depth });
  };
  open(root, 1);
  const rows: string[] = [];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { edge, depth } = next;
    const node = edge[far];
    const again = opened.has(node) && leaving.has(node) ? ', see above' : '';
    rows.push(`${'  '.repeat(Math.min(depth, MAX_INDENT))}${node} (${reasonFor(edge)}${again})`);
    if (!opened.has(node)) open(node, depth + 1);
  }
  return rows.length > 0 ? rows : ['  nothing'];
}

function reasonFor({ kind, label }: Edge): string {
  return label ? `${kind} ${label}` : kind;
}
