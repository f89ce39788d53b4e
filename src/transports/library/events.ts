import type { Call } from '../../core/call.js';
import { type ErrorBody, messageOf, SkillError } from '../../core/errors.js';
import type { CallResult } from '../../core/result.js';
import type { Runtime } from '../../runtime/runtime.js';

export interface ExecutionStart {
  skill: string;
  call_id: string;
  trace_id: string;
  /** The call that invoked this one. */
  parent_id?: string;
  caller: string;
  tenant?: string;
}

export interface ExecutionEnd extends ExecutionStart {
  ok: boolean;
  version?: string;
  attempts: number;
  duration_ms: number;
  error?: ErrorBody;
}

export interface YardEvents {
  execution_start: ExecutionStart;
  /** Follows every `execution_start`, whatever the outcome. */
  execution_end: ExecutionEnd;
  /** A call has failed. It comes just before that call's `execution_end`. */
  error_caught: ExecutionEnd & { error: ErrorBody };
}

type EventName = keyof YardEvents;
type Listener<Name extends EventName> = (event: YardEvents[Name]) => unknown;

export interface EventMethods {
  /** Hears of the calls that this yard runs, nested ones too. Returns the function that unsubscribes. */
  on<Name extends EventName>(name: Name, listener: Listener<Name>): () => void;
  off<Name extends EventName>(name: Name, listener: Listener<Name>): void;
}

export function eventMethods({ watchCalls, log }: Runtime): EventMethods {
  const listeners: { [Name in EventName]: Set<Listener<Name>> } = {
    execution_start: new Set(),
    execution_end: new Set(),
    error_caught: new Set(),
  };
  let watching = false;

  /** Each listener gets an event of its own, so that none can change a result or what another hears. */
  function emit<Name extends EventName>(name: Name, { skillId, traceId }: Call, event: () => YardEvents[Name]): void {
    if (listeners[name].size === 0) return;
    const hear = async (listener: Listener<Name>): Promise<unknown> => listener(event());
    for (const listener of Array.from(listeners[name])) {
      hear(listener).catch((error: unknown) =>
        log({
          level: 'warn',
          skill: skillId,
          trace_id: traceId,
          message: `A listener to ${name} failed: ${messageOf(error)}`,
        }),
      );
    }
  }

  function onEnd(call: Call, result: CallResult): void {
    const ended = (): ExecutionEnd => endOf(call, result);
    if (!result.ok) emit('error_caught', call, ended as () => YardEvents['error_caught']);
    emit('execution_end', call, ended);
  }

  function listenersOf<Name extends EventName>(name: Name, listener: Listener<Name>): Set<Listener<Name>> {
    if (!Object.hasOwn(listeners, name)) {
      const known = Object.keys(listeners).join(', ');
      throw new SkillError('INVALID_INPUT', `There is no event ${JSON.stringify(name)}. There are ${known}.`);
    }
    if (typeof listener !== 'function') throw new SkillError('INVALID_INPUT', 'A listener must be a function.');
    return listeners[name];
  }

  const off: EventMethods['off'] = (name, listener) => void listenersOf(name, listener).delete(listener);
  return {
    on(name, listener) {
      listenersOf(name, listener).add(listener);
      if (!watching) watchCalls({ onStart: (call) => emit('execution_start', call, () => startOf(call)), onEnd });
      watching = true;
      return () => off(name, listener);
    },
    off,
  };
}

function startOf({ skillId, id, traceId, lineage, caller }: Call): ExecutionStart {
  const parent = lineage?.parentId !== undefined && { parent_id: lineage.parentId };
  return {
    skill: skillId,
    call_id: id,
    trace_id: traceId,
    ...parent,
    caller: caller.id,
    ...(caller.tenant && { tenant: caller.tenant }),
  };
}

function endOf(call: Call, result: CallResult): ExecutionEnd {
  const { ok, version, attempts, duration_ms } = result;
  const failure = !result.ok && { error: structuredClone(result.error) };
  return { ...startOf(call), ok, ...(version !== undefined && { version }), attempts, duration_ms, ...failure };
}
