import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Edge, SkillGraph } from '../../../../src/catalog/graph.js';
import { path } from '../../api.js';
import { link } from '../../place.js';
import { useGet } from '../../requests.js';
import { Card } from '../../ui/layout.js';
import { Await, Empty } from '../../ui/states.js';
import { Table } from '../../ui/table.js';
import { t } from '../../words.js';

const BOX = { width: 190, height: 46 };
const STEP = { x: 260, y: 62 };
const MARGIN = 24;
/** The room for arrows beside boxes that are stacked. */
const GUTTER = 72;
/** On each side. The table has the rest. */
const MOST_EDGES_DRAWN = 30;

interface Spot {
  x: number;
  y: number;
}

export function Graph({ reference }: { reference: string }): VNode {
  const kinds = { dependency: t('Dependency'), step: t('Step'), fallback: t('Fallback'), event: t('Event') };
  const name = (node: string): VNode => <a href={link(['skills', node, 'graph'])}>{node}</a>;
  return (
    <Await of={useGet<SkillGraph>(path`v1/skills/${reference}/graph`)}>
      {(graph) => {
        const edges = distinct([...graph.needs, ...graph.needed_by]);
        if (edges.length === 0)
          return <Empty title={t('It stands alone')}>{t('It needs no other skill, and none needs it.')}</Empty>;
        return (
          <>
            <Card title={t('An arrow points to what a skill needs')}>
              <Drawing graph={graph} />
            </Card>
            <Table
              rows={edges}
              rowKey={keyOf}
              columns={[
                { title: t('Skill'), class: 'wraps', cell: ({ from }) => name(from) },
                { title: t('Needs'), class: 'wraps', cell: ({ to }) => name(to) },
                {
                  title: t('As'),
                  class: 'wraps',
                  cell: ({ kind, label }) => [kinds[kind], label].filter(Boolean).join(' · '),
                },
              ]}
            />
          </>
        );
      }}
    </Await>
  );
}

function Drawing({ graph }: { graph: SkillGraph }): VNode {
  const needs = graph.needs.slice(0, MOST_EDGES_DRAWN);
  const neededBy = graph.needed_by.slice(0, MOST_EDGES_DRAWN);
  const frame = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState(Infinity);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setRoom(frame.current?.clientWidth ?? Infinity));
    observer.observe(frame.current as Element);
    return () => observer.disconnect();
  }, []);
  const columns = arrange(graph.skill, needs, neededBy);
  const wanted = Math.max(...Array.from(columns.values(), ({ x }) => x)) + BOX.width + MARGIN * 2;
  const stacked = wanted > room;
  const spots = stacked ? stack(columns) : columns;
  const width = stacked ? Math.min(room, GUTTER + BOX.width * 2) : wanted;
  const box = stacked ? { ...BOX, width: width - GUTTER } : BOX;
  const height = Math.max(...Array.from(spots.values(), ({ y }) => y)) + BOX.height + MARGIN;
  return (
    <div class="graph" ref={frame}>
      <svg width={width} height={height}>
        <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
          <path d="M0 0l8 4-8 4z" />
        </marker>
        {distinct([...needs, ...neededBy]).map((edge) => (
          <path
            key={keyOf(edge)}
            class={`edge ${edge.kind}`}
            marker-end="url(#arrow)"
            d={(stacked ? arc : curve)(spots.get(edge.from) as Spot, spots.get(edge.to) as Spot)}
          />
        ))}
        {Array.from(spots, ([node, { x, y }]) => {
          const [id = '', version] = node.split('@');
          return (
            <foreignObject key={node} x={x} y={y} {...box}>
              <a
                href={link(['skills', node, 'graph'])}
                title={node}
                aria-current={node === graph.skill ? 'true' : undefined}
              >
                <span class="clip name">{id}</span>
                <small>{version}</small>
              </a>
            </foreignObject>
          );
        })}
      </svg>
      {graph.needs.length + graph.needed_by.length > needs.length + neededBy.length && (
        <small>{t('Only the nearest are drawn. The table has all.')}</small>
      )}
    </div>
  );
}

/** A column for each distance from the skill: what needs it to the left, what it needs to the right. Edges come nearest first. */
function arrange(skill: string, needs: Edge[], neededBy: Edge[]): Map<string, Spot> {
  const columnOf = new Map([[skill, 0]]);
  for (const { from, to } of needs) if (!columnOf.has(to)) columnOf.set(to, (columnOf.get(from) ?? 0) + 1);
  for (const { from, to } of neededBy) if (!columnOf.has(from)) columnOf.set(from, (columnOf.get(to) ?? 0) - 1);
  const columns = Map.groupBy(columnOf.keys(), (node) => columnOf.get(node) as number);
  const leftmost = Math.min(...columns.keys());
  const tallest = Math.max(...Array.from(columns.values(), (nodes) => nodes.length));
  return new Map(
    [...columns].flatMap(([column, nodes]) =>
      nodes.map(
        (node, row) =>
          [
            node,
            { x: MARGIN + (column - leftmost) * STEP.x, y: MARGIN + (row + (tallest - nodes.length) / 2) * STEP.y },
          ] as const,
      ),
    ),
  );
}

/** One box below another, in the order of the columns, for a screen that those do not fit. */
function stack(columns: Map<string, Spot>): Map<string, Spot> {
  const ordered = [...columns].sort(([, a], [, b]) => a.x - b.x || a.y - b.y);
  return new Map(ordered.map(([node], row) => [node, { x: GUTTER, y: row * STEP.y }]));
}

function arc(from: Spot, to: Spot): string {
  const [y1, y2] = [from.y + BOX.height * 0.7, to.y + BOX.height * 0.3];
  const bend = Math.max(-12, GUTTER - 24 - Math.abs(y2 - y1) / 4);
  return `M${GUTTER} ${y1}C${bend} ${y1} ${bend} ${y2} ${GUTTER} ${y2}`;
}

function curve(from: Spot, to: Spot): string {
  const [x1, y1, y2] = [from.x + BOX.width, from.y + BOX.height / 2, to.y + BOX.height / 2];
  if (from.x === to.x) return `M${x1} ${y1 + 8}C${x1 + 40} ${y1 + 8} ${x1 + 40} ${y2 - 8} ${x1} ${y2 - 8}`;
  return `M${x1} ${y1}C${x1 + 40} ${y1} ${to.x - 40} ${y2} ${to.x} ${y2}`;
}

function distinct(edges: Edge[]): Edge[] {
  return [...new Map(edges.map((edge) => [keyOf(edge), edge])).values()];
}

function keyOf({ from, to, kind, label }: Edge): string {
  return [from, to, kind, label].join(' ');
}
