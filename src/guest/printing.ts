import { formatWithOptions } from 'node:util';
import type { SkillContext } from '../core/context.js';
import type { LogLevel } from '../core/log.js';

export type Print = (level: LogLevel, text: string) => void;

export function createLogger(print: Print): SkillContext['logger'] {
  return {
    debug: (...parts) => print('debug', format(...parts)),
    info: (...parts) => print('info', format(...parts)),
    warn: (...parts) => print('warn', format(...parts)),
    error: (...parts) => print('error', format(...parts)),
  };
}

/** Turns what the code prints into log lines here, where it is known which call printed. */
export function capturePrinting(print: Print): void {
  Object.assign(console, createLogger(print));
  captureStream(process.stdout, (text) => print('info', text));
  captureStream(process.stderr, (text) => print('warn', text));
}

/** Long strings are not truncated here: the host could not recognise and redact half of a secret. */
function format(...parts: unknown[]): string {
  return formatWithOptions({ maxStringLength: null }, ...parts);
}

function captureStream(stream: NodeJS.WriteStream, print: (text: string) => void): void {
  stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    const text = typeof chunk === 'string' ? chunk : Buffer.from(chunk).toString();
    print(text.endsWith('\n') ? text.slice(0, -1) : text);
    const done = rest.at(-1);
    if (typeof done === 'function') process.nextTick(done);
    return true;
  };
}
