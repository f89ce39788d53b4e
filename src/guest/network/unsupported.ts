import dgram from 'node:dgram';
import { Server } from 'node:net';

export function unsupported(action: string, advice: string): Error {
  return Object.assign(new Error(`A skill cannot ${action}. ${advice}`), { code: 'NETWORK_DENIED' });
}

/** The kernel refuses these anyway, with errors that explain nothing. */
export function refuseUnsupported(): void {
  Server.prototype.listen = function listen(this: Server): Server {
    const error = unsupported('listen for connections', 'It may only connect to the hosts in its allowed_hosts.');
    process.nextTick(() => this.emit('error', error));
    return this;
  };
  // Sending and connecting bind first, but would hide a failure that came as an event.
  dgram.Socket.prototype.bind = () => {
    throw unsupported('use UDP', 'Use TCP or HTTP to a host in its allowed_hosts.');
  };
}
