import { type Architecture, type Syscall, syscallNumber } from '../../launcher/syscall-numbers.js';
import type { Endpoint, Report, Route } from '../messages.js';
import type { StoppedCall } from './stopped-call.js';

/** A handler answers its call, now or later, or throws an error whose code is an errno's name. */
export type Handler = (call: StoppedCall) => void;
export type Handlers = Partial<Record<Syscall, Handler>>;

/** The host's main thread, as one sandbox's handlers see it. A question is dropped if too many are open. */
export interface Host {
  askRoute(to: Endpoint, task: number, onAnswer: (route: Route) => void): boolean;
  askDns(query: Uint8Array, onAnswer: (reply: Uint8Array | undefined) => void): boolean;
  report(report: Report): void;
}

export function byNumber(handlers: Handlers): Map<number | undefined, Handler> {
  const architecture = process.arch as Architecture;
  return new Map(
    Object.entries(handlers).map(([name, handler]) => [syscallNumber(name as Syscall, architecture), handler]),
  );
}
