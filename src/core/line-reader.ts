/** Of JSON-RPC. */
type RequestId = string | number;

export interface LineHandlers {
  maxBytes(): number;
  onLine(line: Buffer): void;
  /** `id` is the message's, where it could be told without keeping the line. */
  onTooLong(id: RequestId | undefined): void;
}

interface Edges {
  start: string;
  end: string;
}

const NEWLINE = 10;
const EDGE_BYTES = 512;
const ID = String.raw`"id"\s*:\s*(-?(?:0|[1-9]\d*)|"[\w .:/-]*")\s*`;
const OTHER_MEMBER = String.raw`"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*`;
const ID_AT_START = new RegExp(String.raw`^\s*\{\s*(?:${OTHER_MEMBER},\s*)*${ID},`);
const ID_AT_END = new RegExp(String.raw`,\s*${ID}(?:,\s*${OTHER_MEMBER})*\}\s*$`);

/** Splits bytes into lines. Of a line past the limit it keeps the two ends, where JSON-RPC's id is. */
export class LineReader {
  readonly #handlers: LineHandlers;
  #parts: Buffer[] = [];
  #bytes = 0;
  #edges: Edges | undefined;

  constructor(handlers: LineHandlers) {
    this.#handlers = handlers;
  }

  push(chunk: Buffer): void {
    let from = 0;
    for (let to = chunk.indexOf(NEWLINE); to !== -1; to = chunk.indexOf(NEWLINE, from)) {
      this.#add(chunk.subarray(from, to));
      this.endLine();
      from = to + 1;
    }
    if (from < chunk.length) this.#add(chunk.subarray(from));
  }

  endLine(): void {
    const parts = this.#parts;
    const edges = this.#edges;
    this.#parts = [];
    this.#bytes = 0;
    this.#edges = undefined;
    if (edges) {
      this.#handlers.onTooLong(idAt(edges));
    } else if (parts[0]) {
      this.#handlers.onLine(parts.length === 1 ? parts[0] : Buffer.concat(parts));
    }
  }

  #add(part: Buffer): void {
    if (this.#edges) {
      this.#edges.end = (this.#edges.end + part.subarray(-EDGE_BYTES).toString('latin1')).slice(-EDGE_BYTES);
      return;
    }
    this.#parts.push(part);
    this.#bytes += part.length;
    if (this.#bytes <= this.#handlers.maxBytes()) return;
    this.#edges = edgesOf(Buffer.concat(this.#parts.splice(0)));
  }
}

/** The request's id, where it can be told without parsing the line. */
export function idOfLine(line: Buffer): RequestId | undefined {
  return idAt(edgesOf(line));
}

function edgesOf(line: Buffer): Edges {
  return { start: line.toString('latin1', 0, EDGE_BYTES), end: line.subarray(-EDGE_BYTES).toString('latin1') };
}

function idAt({ start, end }: Edges): RequestId | undefined {
  const id: unknown = JSON.parse((ID_AT_START.exec(start) ?? ID_AT_END.exec(end))?.[1] ?? 'null');
  return typeof id === 'string' || Number.isSafeInteger(id) ? (id as RequestId) : undefined;
}
