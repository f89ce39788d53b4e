import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { syscall } from '../../launcher/kernel.js';
import { close, receiveDescriptors } from '../descriptors.js';
import { activityOf, membersOf, newestProcess, signal } from '../members.js';
import type { Excess, Question, Report, Sandboxed } from '../messages.js';
import { fileCalls } from './file-calls.js';
import { byNumber, type Handler, type Host } from './handlers.js';
import { findExcess } from './limits.js';
import { OwnFolders } from './own-folders.js';
import { POLL, type Poller } from './poller.js';
import { signalCalls } from './signal-calls.js';
import { SocketCalls } from './socket-calls.js';
import { StoppedCall } from './stopped-call.js';

const { SIGKILL, SIGSTOP, SIGCONT } = constants.signals;
const MAX_OPEN_QUESTIONS = 512;
const RECHECK_MS = 2;
const END_OTHERS_WITHIN_MS = 5000;
const ENOUGH_EMPTY_LISTS = 20;
const COSTLY_CALL_MS = 10;

/** The thread's side of one sandbox. */
export class WatchedSandbox {
  readonly pid: number;
  readonly limits: Sandboxed['limits'];
  readonly #poller: Poller;
  readonly #report: (report: Report) => void;
  readonly #sockets: SocketCalls;
  readonly #handlers: Map<number | undefined, Handler>;
  readonly #questions = new Map<number, (answer: never) => void>();
  /** First the socket on which the listener arrives, then the listener. */
  readonly #listener: { descriptor: number };
  #lastQuestion = 0;
  #ending = false;
  #activity = '';

  constructor(sandboxed: Sandboxed, poller: Poller, report: (report: Report) => void) {
    this.pid = sandboxed.pid;
    this.limits = sandboxed.limits;
    this.#poller = poller;
    this.#report = report;
    const host: Host = {
      askRoute: (to, task, onAnswer) =>
        this.#ask({ type: 'route', to, byFirst: existsSync(`/proc/${this.pid}/task/${task}`) }, onAnswer),
      askDns: (query, onAnswer) => this.#ask({ type: 'dns', query }, onAnswer),
      report,
    };
    const own = new OwnFolders(sandboxed.ownFolders);
    this.#sockets = new SocketCalls(sandboxed, own, poller, host);
    this.#handlers = byNumber({ ...this.#sockets.handlers(), ...fileCalls(own), ...signalCalls(this.pid) });
    this.#listener = { descriptor: sandboxed.handover };
    poller.watch(sandboxed.handover, POLL.IN, () => this.#takeListener());
  }

  answer(question: number, answer: unknown): void {
    const onAnswer = this.#questions.get(question);
    this.#questions.delete(question);
    onAnswer?.(answer as never);
  }

  /** `pids` are its processes. Unless `thorough`, a tree that has not run since the last patrol is passed over. */
  patrol(pids: number[], thorough: boolean): void {
    if (!this.limits || this.#ending) return;
    const activity = activityOf(pids);
    if (activity === this.#activity && !thorough) return;
    this.#activity = activity;
    this.#report({ type: 'active' });
    const excess = findExcess(pids, this.limits);
    if (excess !== undefined) this.#endFor(excess);
  }

  /** Stopping the whole group first keeps a process that forks and exits in a loop from staying ahead of the list. */
  endOthers(deadline = performance.now() + END_OTHERS_WITHIN_MS, emptyLists = 0): void {
    if (this.#ending) return;
    signal(-this.pid, SIGSTOP);
    const newest = newestProcess();
    const others = membersOf(this.pid).filter(({ pid, alive }) => alive && pid !== this.pid);
    for (const { pid } of others) signal(pid, SIGKILL);
    // A timer can wake a stopped process. The list is certain only if the machine started no process meanwhile.
    if (others.length === 0 && (newestProcess() === newest || emptyLists >= ENOUGH_EMPTY_LISTS)) {
      signal(this.pid, SIGCONT);
      this.#report({ type: 'others ended' });
    } else if (performance.now() > deadline)
      this.#endFor({ limit: 'processes', excess: 'processes that could not be ended' });
    else this.#poller.after(RECHECK_MS, () => this.endOthers(deadline, others.length === 0 ? emptyLists + 1 : 0));
  }

  /** The host has killed the group. Calls back once the last process has ended. */
  release(onReleased: () => void, delayMs = RECHECK_MS): void {
    this.#ending = true;
    this.#questions.clear();
    this.#closeListener();
    this.#sockets.close();
    if (!this.limits || !membersOf(this.pid).some(({ alive }) => alive)) return onReleased();
    this.#poller.after(delayMs, () => this.release(onReleased, Math.min(delayMs * 2, 500)));
  }

  #takeListener(): void {
    const handover = this.#listener.descriptor;
    let listener: number | undefined;
    try {
      [listener] = receiveDescriptors(handover);
      if (listener !== undefined) syscall('write', handover, Buffer.from([1]), 1);
    } catch {
      // The launcher has ended, or will once this socket closes.
    }
    this.#closeListener();
    if (listener === undefined) return;
    this.#listener.descriptor = listener;
    this.#listen();
  }

  #listen(): void {
    const { descriptor } = this.#listener;
    if (descriptor < 0) return;
    this.#poller.watch(descriptor, POLL.IN, (events) => {
      // Anything but a call is the hang-up that follows the last process.
      if ((events & POLL.IN) === 0) return this.#poller.forget(descriptor);
      const start = performance.now();
      this.#serve();
      const tookMs = performance.now() - start;
      if (tookMs < COSTLY_CALL_MS) return;
      // A sandbox whose calls are costly leaves the others at least as much time as it takes.
      this.#poller.forget(descriptor);
      this.#poller.after(tookMs, () => this.#listen());
    });
  }

  #serve(): void {
    const call = StoppedCall.receive(this.#listener);
    if (!call) return;
    const handler = this.#handlers.get(call.number);
    if (handler) call.attempt(() => handler(call));
    else call.fail('ENOSYS');
  }

  #ask(question: Question, onAnswer: (answer: never) => void): boolean {
    if (this.#questions.size >= MAX_OPEN_QUESTIONS) return false;
    this.#questions.set(++this.#lastQuestion, onAnswer);
    this.#report({ ...question, question: this.#lastQuestion });
    return true;
  }

  /** Kills from here, since the main thread may be busy. */
  #endFor(excess: Excess): void {
    this.#report({ type: 'excess', ...excess });
    this.#ending = true;
    signal(-this.pid, SIGKILL);
  }

  #closeListener(): void {
    const { descriptor } = this.#listener;
    if (descriptor < 0) return;
    this.#listener.descriptor = -1;
    this.#poller.forget(descriptor);
    close(descriptor);
  }
}
