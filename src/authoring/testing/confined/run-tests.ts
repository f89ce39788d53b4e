import { once } from 'node:events';
import { Readable } from 'node:stream';
import { test } from 'node:test';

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

/**
 * Runs the tests that `load` declares. `run()` of node:test needs child processes before Node 22.8, and a reporter
 * needs a flag, so this listens to the stream that feeds the default reporter.
 */
export async function runTests(load: () => Promise<unknown>): Promise<RanTest[]> {
  const ran: RanTest[] = [];
  const names: string[] = [];
  const emit = Reflect.get(Readable.prototype, 'emit') as (...args: unknown[]) => boolean;
  const reachedLast = new Promise<Readable>((resolve) => {
    Readable.prototype.emit = function (this: Readable, type: string | symbol, ...args: unknown[]): boolean {
      const event = args[0] as Event;
      if (type === 'test:start') names.splice(event.nesting, Infinity, event.name);
      else if (type === 'test:pass' && event.name === LAST) resolve(this);
      else if (type === 'test:pass' || type === 'test:fail') ran.push(...describe(event, names));
      else if (type === 'test:diagnostic' && /^(Error|Warning): .*asynchronous activity/.test(event.message ?? ''))
        ran.push({ name: 'after its tests', status: 'failed', message: tidy(event.message), ms: 0 });
      return emit.call(this, type, ...args);
    };
  });
  await load();
  // Top-level tests run in order, so this one comes after all the others.
  void test(LAST, { skip: true });
  const events = await reachedLast;
  const ended = once(events, 'end');
  process.emit('beforeExit', 0);
  await ended;
  return ran;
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
  const root = import.meta.dirname;
  return String(text)
    .split('\n')
    .filter((line) => !/^\s+at .*(node:|skillyard-|<anonymous>\)$)/.test(line))
    .join('\n')
    .replaceAll(new URL('.', import.meta.url).href, '')
    .replaceAll(`${root}/`, '')
    .replace(/(\.[cm]?[jt]s)\.[cm]js\b/g, '$1')
    .slice(0, 4000);
}
