import { oneOf, type Rule, type Test } from '../confine/seccomp-rules.js';
import { AF, LEVEL, SOCK, SOCKET_OPTIONS } from './socket-constants.js';

/**
 * The descriptors at which the supervisor puts its substitutes for UDP sockets. The filter tells them by number, so it
 * stops no read or write on any other socket. A substitute that is moved elsewhere still leads only to the supervisor.
 */
export const DNS_DESCRIPTORS = { first: 960, count: 64 };

const MSG_FASTOPEN = 0x20000000;
const SO_LINGER = 13;
const SO_REUSEPORT = 15;
const SO_SNDTIMEO = 21;

/** These go before the rules of either profile, and give a process real sockets that the supervisor makes and connects. */
export function socketRules(): Rule[] {
  const isDns: Test = { argument: 0, mask: 2 ** 32 - DNS_DESCRIPTORS.count, equals: DNS_DESCRIPTORS.first };
  const level = (equals: number): Test => ({ argument: 1, equals });
  const noFastOpen = (argument: number): Test[][] => [[{ argument, mask: MSG_FASTOPEN, equals: 0 }]];
  return [
    { calls: ['socket', 'connect', 'bind', 'listen'], allow: [], refuse: 'SUPERVISED' },
    {
      // One of a datagram pair could still send to any socket of the machine.
      calls: ['socketpair'],
      allow: [SOCK.STREAM, SOCK.SEQPACKET].map((equals) => [
        { argument: 0, equals: AF.UNIX },
        { argument: 1, mask: SOCK.TYPE_MASK, equals },
      ]),
      refuse: 'EPERM',
    },
    {
      calls: ['sendto'],
      when: [isDns, { argument: 3, mask: MSG_FASTOPEN, equals: 0 }],
      allow: oneOf(5, { NO_ADDRESS: 0 }),
      refuse: 'SUPERVISED',
    },
    { calls: ['recvfrom', 'recvmsg', 'getsockname', 'getpeername'], when: [isDns], allow: [], refuse: 'SUPERVISED' },
    // Fast Open connects without `connect`. This is the answer of a kernel that has it turned off.
    { calls: ['sendto', 'sendmmsg'], allow: noFastOpen(3), refuse: 'EOPNOTSUPP' },
    { calls: ['sendmsg'], allow: noFastOpen(2), refuse: 'EOPNOTSUPP' },
    { calls: ['recvfrom', 'recvmsg', 'recvmmsg', 'accept', 'accept4'], allow: [[]], refuse: 'ENOSYS' },
    ...[LEVEL.IP, LEVEL.IPV6].map((each) => ignoreOption([isDns, level(each)])),
    // With the first two, a call that the supervisor makes on the socket could block it. The last shares a port.
    ...[SO_LINGER, SO_SNDTIMEO, SO_REUSEPORT].map((equals) =>
      ignoreOption([level(LEVEL.SOCKET), { argument: 2, equals }]),
    ),
    ...SOCKET_OPTIONS.map(
      ([each, names]): Rule => ({
        calls: ['setsockopt'],
        when: [level(each)],
        allow: oneOf(2, names),
        refuse: 'ENOPROTOOPT',
      }),
    ),
    { calls: ['setsockopt'], allow: [], refuse: 'ENOPROTOOPT' },
  ];
}

function ignoreOption(when: Test[]): Rule {
  return { calls: ['setsockopt'], when, allow: [], refuse: 'IGNORED' };
}
