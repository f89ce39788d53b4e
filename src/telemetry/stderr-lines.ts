/** While nobody reads stderr, lines past this backlog are dropped instead of filling memory. */
const MAX_BACKLOG_BYTES = 4 * 1024 * 1024;

/** What Node keeps behind a stream that is a pipe, a socket or a terminal. */
interface Handled {
  _handle?: { setBlocking?(blocking: boolean): void };
}

// A process has one stderr, however many projects it opens.
let droppedInAll = 0;
let unreported = 0;

export function droppedLogLines(): number {
  return droppedInAll;
}

/** Never waits for the reader of a pipe. Once that has caught up, `onDropped` is told what it missed. */
export function writeLogLine(line: string, onDropped: (message: string) => void): void {
  const { stderr } = process;
  // Any child that inherits the pipe, such as the compiler, makes it blocking for this process too.
  if (!stderr.isTTY) (stderr as Handled)._handle?.setBlocking?.(false);
  if (unreported === 0 && stderr.writableLength <= MAX_BACKLOG_BYTES) return void stderr.write(`${line}\n`);
  droppedInAll++;
  if (unreported++ > 0) return;
  stderr.once('drain', () => {
    const message = `${unreported} log lines were dropped while stderr was not read.`;
    unreported = 0;
    onDropped(message);
  });
}
