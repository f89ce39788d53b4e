import { MIN_KNOWN_CHARS, rememberJson } from '../../core/large-values/known-json.js';

/** How a Node guest begins a call's result. Python's JSON differs from the host's, so its results begin otherwise. */
const HEAD = /^\{"jsonrpc":"2\.0","id":(\d{1,15}),"result":\{"ms":(\d{1,15}(?:\.\d{1,2})?),"output":/;
const TAIL = '}}';

export interface FrameText {
  json: string;
  /** Gives the frame, from the value of `json`. */
  toFrame: (value: unknown) => Record<string, unknown>;
}

/**
 * What to parse of a frame. A long output is parsed on its own, so that its text cannot close a bracket around it when
 * it is put into a reply.
 */
export function textToParse(frame: string): FrameText {
  const head = frame.length >= MIN_KNOWN_CHARS && frame.endsWith(TAIL) && HEAD.exec(frame);
  if (!head) return { json: frame, toFrame: asFrame };
  const json = frame.slice(head[0].length, -TAIL.length);
  const toFrame = (output: unknown): Record<string, unknown> => {
    rememberJson(output, json);
    return { jsonrpc: '2.0', id: Number(head[1]), result: { ms: Number(head[2]), output } };
  };
  return { json, toFrame };
}

function asFrame(value: unknown): Record<string, unknown> {
  return value as Record<string, unknown>;
}
