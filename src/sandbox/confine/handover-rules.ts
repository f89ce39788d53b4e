import { HANDOVER_DESCRIPTOR } from '../../core/network-messages.js';
import { LEVEL } from '../programs/socket-constants.js';
import type { Rule, Test } from './seccomp-rules.js';

const MSG_FASTOPEN = 0x20000000;

/**
 * These go before all others for a process that the host hands connected sockets to. It still has no `connect`, `bind`,
 * `listen`, `setsockopt` or `sendmsg`, so it can neither point such a socket elsewhere nor pass it on.
 * `sends` says that later rules would allow `sendto`.
 */
export function handoverRules(sends: boolean): Rule[] {
  // With an address, Fast Open connects a socket anew once its connection has ended.
  const plainSend: Test[] = [
    { argument: 3, mask: MSG_FASTOPEN, equals: 0 },
    { argument: 4, equals: 0 },
    { argument: 4, upperHalf: true, equals: 0 },
  ];
  return [
    { calls: ['recvmsg'], allow: [[{ argument: 0, equals: HANDOVER_DESCRIPTOR }]], refuse: 'ENOSYS' },
    { calls: ['sendto'], allow: sends ? [plainSend] : [], refuse: 'EPERM' },
    // The other levels reach far into the kernel. This is how a local socket answers for them.
    { calls: ['getsockopt'], allow: [[{ argument: 1, equals: LEVEL.SOCKET }]], refuse: 'EOPNOTSUPP' },
  ];
}
