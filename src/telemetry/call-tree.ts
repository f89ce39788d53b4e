import type { CallRecord } from '../core/call-record.js';
import type { Database } from '../store/database.js';
import { callsMadeBy } from './call-queries.js';
import type { CallTree, TreeCall } from './insight-shapes.js';

const MAX_CALLS = 500;

/** Gathers level by level, so that the limit cuts the deepest calls and not the last steps. */
export async function treeOf(db: Database, root: CallRecord, maySee: (call: CallRecord) => boolean): Promise<CallTree> {
  const children = new Map<string, CallRecord[]>();
  const found = [root];
  let truncated = false;
  for (const { call_id } of found) {
    const room = MAX_CALLS - found.length;
    const made = await callsMadeBy(db, call_id, room + 1);
    const shown = made.slice(0, room).filter(maySee);
    children.set(call_id, shown);
    found.push(...shown);
    if ((truncated = made.length > room)) break;
  }
  const start = Date.parse(root.started_at);
  const rowsOf = ({ input: _input, result: _result, ...call }: CallRecord, depth: number): TreeCall[] => [
    { ...call, depth, offset_ms: Math.max(0, Date.parse(call.started_at) - start) },
    ...(children.get(call.call_id) ?? []).flatMap((child) => rowsOf(child, depth + 1)),
  ];
  const items = rowsOf(root, 0);
  const duration_ms = Math.max(...items.map((call) => call.offset_ms + (call.duration_ms ?? 0)));
  return { items, duration_ms, truncated };
}
