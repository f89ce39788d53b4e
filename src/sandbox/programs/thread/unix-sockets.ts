import { createHash } from 'node:crypto';
import { existsSync, lstatSync, rmSync, statSync } from 'node:fs';
import { syscall } from '../../launcher/kernel.js';
import { AF } from '../socket-constants.js';
import { AT_FDCWD, type OwnFolders, splitPath } from './own-folders.js';
import { type HeldSocket, readAddress, startConnect } from './socket-io.js';
import { errno, hasCode, type StoppedCall } from './stopped-call.js';

const MAX_PATH_BYTES = 108;
const MAX_REMEMBERED = 4096;

/**
 * A socket bound within the sandbox's own folders is made there. Any other name, an abstract one too, stands for a
 * file in its first folder. It can connect only to sockets that it has bound itself.
 */
export class UnixSockets {
  readonly #own: OwnFolders;
  /** A granted folder may hold a socket of the machine's, or of another sandbox. */
  readonly #bound = new Set<string>();

  constructor(own: OwnFolders) {
    this.#own = own;
  }

  bind(call: StoppedCall, socket: HeldSocket): void {
    if (socket.bound) throw errno('EINVAL');
    const { path, mapped } = this.#locate(call);
    this.#own.pinEntry(call, AT_FDCWD, path, (entry) => {
      const file = Buffer.from(entry, 'latin1');
      // The program cannot remove a stale socket, since it does not know this name.
      if (mapped && existsSync(file)) rmSync(file);
      const address = unixAddress(entry);
      syscall('bind', socket.descriptor, address, address.length);
      socket.bound = true;
      this.#bound.add(identity(lstatSync(file, { bigint: true })));
      if (this.#bound.size > MAX_REMEMBERED) this.#bound.delete(this.#bound.values().next().value as string);
    });
  }

  connect(call: StoppedCall, socket: HeldSocket): void {
    this.#own.pin(call, AT_FDCWD, this.#locate(call).path, true, ({ path, place }) => {
      if (place !== 'inside' || !this.#bound.has(identity(statSync(path, { bigint: true }))))
        throw errno('ECONNREFUSED');
      startConnect(socket.descriptor, unixAddress(path));
    });
  }

  #locate(call: StoppedCall): { path: string; mapped: boolean } {
    const address = readAddress(call, 1);
    if (address.readUInt16LE(0) !== AF.UNIX || address.length === 2) throw errno('EINVAL');
    const text = address.toString('latin1', 2);
    const abstract = text.startsWith('\0');
    const name = abstract ? text : (text.split('\0', 1)[0] as string);
    if (!abstract && this.#isOwn(call, name)) return { path: name, mapped: false };
    const [home] = this.#own.roots;
    if (home === undefined) throw errno('EACCES');
    return { path: `${home}/.socket-${createHash('sha256').update(name).digest('hex').slice(0, 24)}`, mapped: true };
  }

  #isOwn(call: StoppedCall, path: string): boolean {
    try {
      return this.#own.pin(call, AT_FDCWD, splitPath(path).folder, true, ({ place }) => place !== 'outside');
    } catch (error) {
      if (hasCode(error, 'ENOENT') || hasCode(error, 'EACCES')) return false;
      throw error;
    }
  }
}

function unixAddress(path: string): Buffer {
  if (path.length >= MAX_PATH_BYTES) throw errno('ENAMETOOLONG');
  return Buffer.concat([Buffer.from([AF.UNIX, 0]), Buffer.from(`${path}\0`, 'latin1')]);
}

/** An inode's number is used again once its file is gone, so the time of birth goes with it. */
function identity({ dev, ino, birthtimeNs }: { dev: bigint; ino: bigint; birthtimeNs: bigint }): string {
  return `${dev}:${ino}:${birthtimeNs}`;
}
