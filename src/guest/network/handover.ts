import { Socket, type SocketConstructorOpts } from 'node:net';
import type * as Messages from '../../core/network-messages.js';

const HANDOVER_DESCRIPTOR: typeof Messages.HANDOVER_DESCRIPTOR = 4;

/** Node's handle for a TCP socket. */
export interface TcpHandle {
  readonly fd: number;
  readStart(): void;
  readStop(): void;
  close(): void;
}

/** It is missing if the process had no descriptor left to receive it in. */
type Received = TcpHandle | undefined;

interface PipeBinding {
  Pipe: new (type: number) => { open(descriptor: number): void; pendingHandle: Received };
  constants: { IPC: number };
}

/** Each call of the result takes the next socket that the host has handed over. */
export function receiveSockets(): (take: (handle: Received) => void) => void {
  const arrived: Received[] = [];
  const takers: ((handle: Received) => void)[] = [];
  const match = (): void => {
    while (arrived.length > 0 && takers.length > 0) takers.shift()?.(arrived.shift());
  };
  // Node's public way to receive a socket is `process.send`'s channel, which would show to the skill.
  const { Pipe, constants } = (process as unknown as { binding(name: string): PipeBinding }).binding('pipe_wrap');
  const pipe = new Pipe(constants.IPC);
  pipe.open(HANDOVER_DESCRIPTOR);
  const callback = (): void => {
    arrived.push(pipe.pendingHandle);
    pipe.pendingHandle = undefined;
    match();
  };
  const options = { handle: pipe, onread: { buffer: Buffer.alloc(1), callback } };
  new Socket(options as SocketConstructorOpts).on('error', () => {});
  return (take) => {
    takers.push(take);
    match();
  };
}
