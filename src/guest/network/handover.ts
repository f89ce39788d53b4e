import { Socket, type SocketConstructorOpts } from 'node:net';
import type * as Messages from '../../core/network-messages.js';

const HANDOVER_DESCRIPTOR: typeof Messages.HANDOVER_DESCRIPTOR = 4;

/** Node's handle for a TCP socket. It is missing if the process had no descriptor left to receive it in. */
export type TcpHandle = { close(): void } | undefined;

interface PipeBinding {
  Pipe: new (type: number) => { open(descriptor: number): void; pendingHandle: TcpHandle };
  constants: { IPC: number };
}

/** Each call of the result takes the next socket that the host has handed over. */
export function receiveSockets(): (take: (handle: TcpHandle) => void) => void {
  const arrived: TcpHandle[] = [];
  const takers: ((handle: TcpHandle) => void)[] = [];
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
