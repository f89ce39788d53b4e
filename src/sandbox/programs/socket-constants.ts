// The same on x64 and arm64.
export const AF = { UNIX: 1, INET: 2, INET6: 10 } as const;
export const SOCK = {
  STREAM: 1,
  DGRAM: 2,
  SEQPACKET: 5,
  TYPE_MASK: 0xf,
  NONBLOCK: 0o4000,
  CLOEXEC: 0o2000000,
} as const;
export const LEVEL = { IP: 0, SOCKET: 1, TCP: 6, IPV6: 41 } as const;
export const DNS_PORT = 53;

/** What a program may set, by level. None of it changes where a packet goes, as source routes and devices would. */
export const SOCKET_OPTIONS: [level: number, names: Record<string, number>][] = [
  [
    LEVEL.SOCKET,
    {
      REUSEADDR: 2,
      BROADCAST: 6,
      SNDBUF: 7,
      RCVBUF: 8,
      KEEPALIVE: 9,
      OOBINLINE: 10,
      PASSCRED: 16,
      RCVLOWAT: 18,
      RCVTIMEO: 20,
    },
  ],
  [
    LEVEL.TCP,
    {
      NODELAY: 1,
      CORK: 3,
      KEEPIDLE: 4,
      KEEPINTVL: 5,
      KEEPCNT: 6,
      DEFER_ACCEPT: 9,
      QUICKACK: 12,
      USER_TIMEOUT: 18,
      NOTSENT_LOWAT: 25,
    },
  ],
  [LEVEL.IP, { TOS: 1, BIND_ADDRESS_NO_PORT: 24 }],
  [LEVEL.IPV6, { V6ONLY: 26, TCLASS: 67 }],
];
