import { Readable } from 'node:stream';
import { after, test } from 'node:test';

// This file is copied into a skill and runs in its sandbox, so it imports only Node's own modules.

export interface RanTest {
  name: string;
  status: 'passed' | 'failed' | 'skipped';
  message?: string;
  ms: number;
}

interface Event {
  name: string;
  nesting: number;
  message?: string;
  skip?: unknown;
  todo?: unknown;
  details?: { duration_ms: number; type?: string; error?: { failureType?: string; cause?: unknown; message: string } };
}

const LAST = 'the end of the file';
const LOOK_MS = 10;
/** Taken before a test can mock it. */
const { setTimeout: realTimeout } = globalThis;

/**
 * Runs the tests that `load` declares. `run()` of node:test needs child processes before Node 22.8, and a reporter
 * needs a flag, so this listens to the stream that feeds the default reporter.
 */
export async function runTests(load: () => Promise<unknown>): Promise<RanTest[]> {
  const ran: RanTest[] = [];
  const names: string[] = [];
  const [lastTest, lastHook, broken, ended] = [latch(), latch(), latch(), latch()];
  let reporting: Readable | undefined;
  listen((stream, type, event) => {
    reporting ??= stream.once('end', ended.open);
    if (type === 'test:start') names.splice(event.nesting, Infinity, event.name);
    else if (type === 'test:diagnostic' && /^(Error|Warning): .*asynchronous activity/.test(event.message ?? ''))
      ran.push({ name: 'after its tests', status: 'failed', message: tidy(event.message), ms: 0 });
    else if (type !== 'test:pass' && type !== 'test:fail') return;
    else if (event.name === LAST) lastTest.open();
    // Only the file's own hooks fail without having started, and then nothing more runs.
    else if (type === 'test:fail' && event.nesting === 0 && names[0] !== event.name) {
      ran.push(...describe({ ...event, name: 'a hook of the file' }, names));
      broken.open();
    } else ran.push(...describe(event, names));
  });
  // The default reporter's text would bury what the tests print.
  console.log = console.info;
  process.stdout.write = () => true;
  const idle = pendingWork();
  await load();
  // A plain script, such as one that calls an async main(), has not ended until its timers and requests have.
  do await new Promise((resolve) => realTimeout(resolve, LOOK_MS).unref());
  while (!reporting && pendingWork() > idle);
  if (!reporting && Number(process.exitCode ?? 0) !== 0)
    ran.push({ name: 'its exit code', status: 'failed', message: `It was set to ${process.exitCode}.`, ms: 0 });
  // Top-level tests run in order, and so do hooks, so these two come after all the others.
  after(lastHook.open);
  void test(LAST, { skip: true });
  await Promise.race([Promise.all([lastTest.opened, lastHook.opened]), broken.opened, ended.opened]);
  process.emit('beforeExit', 0);
  await ended.opened;
  return ran;
}

function listen(listener: (stream: Readable, type: string, event: Event) => void): void {
  const emit = Reflect.get(Readable.prototype, 'emit') as (...args: unknown[]) => boolean;
  Readable.prototype.emit = function (this: Readable, type: string | symbol, ...args: unknown[]): boolean {
    if (typeof type === 'string' && type.startsWith('test:')) listener(this, type, args[0] as Event);
    return emit.call(this, type, ...args);
  };
}

/** Standard streams are listed from their first use on, though they keep no process alive. */
function pendingWork(): number {
  return process.getActiveResourcesInfo().filter((kind) => kind !== 'PipeWrap').length;
}

function latch(): { opened: Promise<void>; open: () => void } {
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => (open = () => resolve()));
  return { opened, open };
}

function describe({ name, nesting, skip, todo, details }: Event, names: string[]): RanTest[] {
  const { error, type, duration_ms: ms = 0 } = details ?? {};
  const whole = tidy([...names.slice(0, nesting), name].join(' > '));
  if (skip || todo) return [{ name: whole, status: 'skipped', message: todo ? 'To do.' : 'The test is skipped.', ms }];
  if (error?.failureType === 'subtestsFailed' || (!error && type === 'suite')) return [];
  if (!error) return [{ name: whole, status: 'passed', ms }];
  const cause = error.cause ?? error.message;
  return [{ name: whole, status: 'failed', message: tidy(cause instanceof Error ? cause.stack : cause), ms }];
}

function tidy(text: unknown): string {
  return String(text)
    .replaceAll(new URL('.', import.meta.url).href, '')
    .replaceAll(`${import.meta.dirname}/`, '')
    .split('\n')
    .filter((line) => !/^\s+at .*(node:|skillyard-\w+\.[cm]js|\(<anonymous>\)$)/.test(line))
    .join('\n')
    .replace(/(\.[cm]?[jt]s)\.[cm]js\b/g, '$1')
    .slice(0, 4000);
}
