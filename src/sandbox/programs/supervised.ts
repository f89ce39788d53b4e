import type { Child } from '../launcher/child.js';
import { armKillSwitch } from './kill-switch.js';
import type { Limit, Order, Report } from './messages.js';
import { NetworkGate, type NetworkOptions } from './network-gate.js';

/** The host's hold on one supervised process and all that it starts. */
export class Supervised {
  /** The first process. The others end when it does. */
  readonly child: Child;
  /** Resolves once no process is left, so that nothing writes to its folders any more. */
  readonly ended: Promise<void>;
  /** Why the sandbox ended it, if it did, as a sentence. */
  reason: string | undefined;
  /** The limit that it passed, if that was the reason. */
  limit: Limit | undefined;
  /** Rises whenever its processes have run. */
  activity = 0;
  /** How full its scratch folder was when last measured. */
  scratchShare = 0;
  readonly #gate: NetworkGate;
  readonly #post: (order: Order) => void;
  readonly #kill: () => void;
  readonly #awaitingOthers: (() => void)[] = [];
  #onReleased = (): void => {};

  constructor(child: Child, network: NetworkOptions, post: (order: Order) => void) {
    this.child = child;
    this.#post = post;
    this.#gate = new NetworkGate(network);
    const killGroup = armKillSwitch(child.pid as number);
    this.#kill = () => {
      // A launcher that was just forked may not have its group yet.
      if (child.exitCode === null && child.signalCode === null) process.kill(child.pid as number, 'SIGKILL');
      killGroup();
    };
    const released = new Promise<void>((resolve) => (this.#onReleased = resolve));
    this.ended = new Promise((resolve) => child.once('exit', resolve)).then(async () => {
      this.#kill();
      post({ type: 'release' });
      await keepAlive(released);
      this.#gate.close();
    });
  }

  /** Kills every process at once. */
  end(reason?: string, limit?: Limit): Promise<void> {
    if (this.reason === undefined) this.limit = limit;
    this.reason ??= reason;
    this.#kill();
    this.child.ref();
    return this.ended;
  }

  /** Kills every process but the first, which is stopped for that moment. If some keep coming, all are ended. */
  endOthers(): Promise<void> {
    const { exitCode, signalCode } = this.child;
    if (exitCode !== null || signalCode !== null) return this.ended;
    this.#post({ type: 'end others' });
    return keepAlive(new Promise((resolve) => this.#awaitingOthers.push(resolve)));
  }

  /** For the supervisor: a message from its thread. */
  receive(report: Report): void {
    if (report.type === 'route') {
      this.#post({ type: 'answer', question: report.question, answer: this.#gate.route(report.to, report.byFirst) });
    } else if (report.type === 'dns') {
      const { question, query } = report;
      // A copy, since a small Buffer would take its whole pool along.
      void this.#gate
        .answer(Buffer.from(query))
        .then((reply) => this.#post({ type: 'answer', question, answer: reply && Uint8Array.from(reply) }));
    } else if (report.type === 'relayed') void this.#gate.relay(report.to, report.descriptor);
    else if (report.type === 'excess') void this.end(`Its programs held ${report.excess}.`, report.limit);
    else if (report.type === 'active') this.activity++;
    else if (report.type === 'others ended') this.#awaitingOthers.shift()?.();
    else this.#release();
  }

  /** For the supervisor: its thread is gone, so nothing keeps the limits. */
  abandon(reason: string): void {
    void this.end(reason);
    this.#release();
  }

  #release(): void {
    this.#onReleased();
    for (const resolve of this.#awaitingOthers.splice(0)) resolve();
  }
}

/** The thread does not keep the host running, so a wait for its answer has to. */
function keepAlive(answer: Promise<void>): Promise<void> {
  const timer = setInterval(() => {}, 60_000);
  return answer.finally(() => clearInterval(timer));
}
