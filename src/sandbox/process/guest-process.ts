import type { Socket } from 'node:net';
import { type Owner, ownerOf } from '../../core/caller.js';
import type { Json } from '../../core/json.js';
import type { LogLevel } from '../../core/log.js';
import { Channel, type ChannelListener, type Fields } from '../channel/channel.js';
import { ChannelViolation } from '../channel/frame-decoder.js';
import type { ConfinedProcess } from '../sandbox.js';
import {
  crashed,
  type Death,
  deathByExit,
  deathByNotice,
  deathByViolation,
  ENDED_BY_HOST,
  speaksOfMemory,
} from './death.js';
import { Redactor } from './redactor.js';

const READY_TIMEOUT_MS = 5000;
/** How long to wait for the remaining output of a process that has exited. */
const DRAIN_MS = 500;
/** Stands for the owner of what a process says outside any call. */
export const NO_CALLER: Owner = ownerOf({ id: '' });

/** Whoever gave the process a skill. */
export interface Tenant extends Omit<ChannelListener, 'onViolation'> {
  /** Text written straight to descriptor 1 or 2. */
  onOutput(level: LogLevel, text: string): void;
}

/** The life of one confined process, from boot to the reason for its end. It knows nothing of skills. */
export class GuestProcess {
  readonly confined: ConfinedProcess;
  readonly channel: Channel;
  /** True once the guest has said `ready`; false if it ended first. */
  readonly booted: Promise<boolean>;
  /** Settles when the process is gone and all that it said has been read. */
  readonly ended: Promise<Death>;
  tenant: Tenant | undefined;
  redactor = new Redactor();
  /** It has ended or is about to. */
  dying = false;
  /** Its last messages were not read, so their absence proves nothing. */
  garbled = false;
  /** The last call that the guest began, according to its final message. */
  lastCall = Infinity;
  #death: Death | undefined;
  #stderr = '';
  #onReady: (() => void) | undefined;

  constructor(confined: ConfinedProcess) {
    this.confined = confined;
    this.channel = new Channel(confined.channel, {
      onNotification: (method, params, bytes) => this.#onNotification(method, params, bytes),
      onRequest: (method, params): Promise<Json> => this.#requireTenant().onRequest(method, params),
      onReply: (id, result, error, bytes) => this.#requireTenant().onReply(id, result, error, bytes),
      ownerOf: (replyId) => this.tenant?.ownerOf(replyId) ?? NO_CALLER,
      onWaited: (ms) => this.tenant?.onWaited(ms),
      onViolation: (violation) => {
        this.garbled = true;
        this.kill(deathByViolation(violation));
      },
    });
    this.#readOutput();
    this.ended = this.#awaitEnd();
    this.booted = this.#awaitBoot();
    // Only the child's own handle ever keeps the host alive, and only while `hold` says so.
    const { child, channel } = confined;
    for (const pipe of [channel, ...child.stdio]) (pipe as Socket | null)?.unref?.();
    child.unref();
  }

  /** How much of the channel has been read. NaN while reading is put off. */
  get bytesRead(): number {
    const socket = this.confined.channel as Socket;
    return socket.isPaused() || socket.readableLength > 0 ? Number.NaN : socket.bytesRead;
  }

  /** Whether the host must stay alive for this process. */
  hold(held: boolean): void {
    if (held || this.dying) this.confined.child.ref();
    else this.confined.child.unref();
  }

  /** The first reason given is the one that counts. */
  kill(death: Death = ENDED_BY_HOST): void {
    this.#death ??= death;
    this.#markDying();
    this.confined.child.kill('SIGKILL');
  }

  #markDying(): void {
    this.dying = true;
    this.hold(true);
  }

  #requireTenant(): Tenant {
    if (!this.tenant) throw new ChannelViolation('it spoke before it had a skill');
    return this.tenant;
  }

  #onNotification(method: string, params: Fields, bytes: number): void {
    if (method === 'ready' && this.#onReady) return this.#onReady();
    if (method !== 'exiting') return this.#requireTenant().onNotification(method, params, bytes);
    if (typeof params.lastCall === 'number') this.lastCall = params.lastCall;
    this.kill(deathByNotice(params, this.redactor));
  }

  #readOutput(): void {
    const { stdout, stderr } = this.confined.child;
    stdout?.setEncoding('utf8').on('data', (text: string) => this.tenant?.onOutput('info', text));
    stderr?.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-this.redactor.textLength);
      // V8's report on its own death is pages of native frames, of no use to an author.
      this.tenant?.onOutput(speaksOfMemory(this.#stderr) ? 'debug' : 'warn', text);
    });
  }

  /** The end of its stderr. Where the start was cut off, half of a secret may stand there. */
  #lastWords(): string {
    const { redactor } = this;
    const cut = this.#stderr.length >= redactor.textLength;
    return redactor
      .mask(this.#stderr)
      .slice(cut ? redactor.margin : 0)
      .trim();
  }

  async #awaitBoot(): Promise<boolean> {
    const timer = setTimeout(() => this.kill(crashed(`did not start within ${READY_TIMEOUT_MS} ms`)), READY_TIMEOUT_MS);
    timer.unref();
    const ready = new Promise<boolean>((resolve) => (this.#onReady = () => resolve(true)));
    const booted = await Promise.race([ready, this.ended.then(() => false)]);
    clearTimeout(timer);
    this.#onReady = undefined;
    return booted;
  }

  #awaitEnd(): Promise<Death> {
    const { child, channel } = this.confined;
    return new Promise((resolve) => {
      let timer: NodeJS.Timeout | undefined;
      const finish = (): void => {
        clearTimeout(timer);
        for (const pipe of [channel, child.stdout, child.stderr]) pipe?.destroy();
        const { overflow } = this.confined;
        if (overflow) this.#death ??= { code: 'TOO_LARGE', what: `was ended for holding ${overflow}` };
        resolve(this.#death ?? this.confined.tree?.death ?? deathByExit(child, this.#lastWords()));
      };
      const after = (then: () => void): void => {
        this.#markDying();
        clearTimeout(timer);
        timer = setTimeout(then, DRAIN_MS);
      };
      channel.once('close', () => {
        // Usually the exit follows at once, and tells more.
        if (!this.dying) after(() => this.kill(crashed('closed descriptor 3, which belongs to Skillyard')));
      });
      child.once('exit', () =>
        after(() => {
          this.garbled = true;
          finish();
        }),
      );
      const { tree } = this.confined;
      // Its programs may still be writing, and the sandbox may have yet to say why it ended them.
      child.once('close', tree ? () => void tree.ended.then(finish) : finish);
      child.on('error', (error) => {
        if (child.pid !== undefined) return;
        this.kill(crashed(`could not be started: ${error.message}`));
        finish();
      });
    });
  }
}
