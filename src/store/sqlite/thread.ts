// SQLite blocks while it works and syncs, so it gets a thread of its own.
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { toStoredText } from '../stored-text.js';
import { type Batch, fromBatch, toBatch } from './batches.js';
import { Connection } from './connection.js';
import { LOCK_WAIT_MS, type Reply, type Request, SQLITE_BUSY, type WriteRequest } from './messages.js';

const LOCK_RETRY_MS = 2;

serve(parentPort as MessagePort, workerData as string);

function serve(port: MessagePort, path: string): void {
  let connection: Connection | undefined;
  let waiting: (Request & { giveUpAt: number })[] = [];
  let retry: NodeJS.Timeout | undefined;

  port.on('message', (first: Batch<Request>) => {
    for (let batch: Batch<Request> | undefined = first; batch; batch = receiveMessageOnPort(port)?.message) {
      if (batch === 'close') {
        connection?.close();
        return port.close();
      }
      const giveUpAt = performance.now() + LOCK_WAIT_MS;
      for (const request of fromBatch(batch, toStoredText)) waiting.push({ ...request, giveUpAt });
    }
    answer();
  });

  function answer(): void {
    clearTimeout(retry);
    const open = (): Connection => (connection ??= new Connection(path));
    const reads = waiting.filter((request) => 'sql' in request);
    const writes = waiting.filter((request) => 'statements' in request);
    // Writes are answered first, so that a read which ends the thread cannot make a committed write look failed.
    reply(commit(open, writes));
    reply(reads.map(({ id, sql, params }) => attempt(id, () => open().read(sql, params))));
    if (waiting.length > 0) retry = setTimeout(answer, LOCK_RETRY_MS);
  }

  /** A request that met a lock stays waiting until its time is up. */
  function reply(replies: Reply[]): void {
    if (replies.length === 0) return;
    const locked = new Set(replies.filter(({ error }) => error?.code === SQLITE_BUSY).map(({ id }) => id));
    const now = performance.now();
    const tried = new Set(replies.map(({ id }) => id));
    waiting = waiting.filter(({ id, giveUpAt }) => !tried.has(id) || (locked.has(id) && now < giveUpAt));
    const kept = new Set(waiting.map(({ id }) => id));
    const final = replies.filter(({ id }) => !kept.has(id));
    if (final.length > 0) port.postMessage(toBatch(final));
  }
}

function commit(open: () => Connection, writes: WriteRequest[]): Reply[] {
  if (writes.length === 0) return [];
  try {
    const results = open().commit(writes);
    return writes.map(({ id }, index) => ({ id, rows: results[index] }));
  } catch (thrown) {
    const error = describe(thrown);
    if (error.code === SQLITE_BUSY || writes.length === 1) return writes.map(({ id }) => ({ id, error }));
    // One write's fault, such as being too large for the space left, must not fail the others.
    return writes.flatMap((write) => commit(open, [write]));
  }
}

function attempt(id: number, read: () => unknown[]): Reply {
  try {
    return { id, rows: read() };
  } catch (thrown) {
    return { id, error: describe(thrown) };
  }
}

function describe(thrown: unknown): NonNullable<Reply['error']> {
  const { errcode = 0, message } = thrown as Error & { errcode?: number };
  return { code: errcode & 0xff, message };
}
