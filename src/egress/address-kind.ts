import { isIPv4 } from 'node:net';

/** `restricted`: link-local, cloud metadata, unspecified, multicast and reserved addresses. */
export type AddressKind = 'loopback' | 'restricted' | 'private' | 'public';

/** The first match decides. `embedded` gives the bit at which an IPv6 address carries an IPv4 one. */
const RANGES: [range: string, kind: AddressKind | { embedded: number }][] = [
  ['127.0.0.0/8', 'loopback'],
  ['0.0.0.0/8', 'restricted'],
  ['169.254.0.0/16', 'restricted'],
  ['224.0.0.0/3', 'restricted'],
  // The metadata services of Alibaba, Azure, Oracle, AWS and Google that lie outside the link-local ranges.
  ['100.100.100.200/32', 'restricted'],
  ['168.63.129.16/32', 'restricted'],
  ['192.0.0.0/24', 'restricted'],
  ['fd00:ec2::/32', 'restricted'],
  ['fd20:ce::254/128', 'restricted'],
  ['10.0.0.0/8', 'private'],
  ['100.64.0.0/10', 'private'],
  ['172.16.0.0/12', 'private'],
  ['192.168.0.0/16', 'private'],
  ['198.18.0.0/15', 'private'],
  ['0.0.0.0/0', 'public'],
  ['::1/128', 'loopback'],
  ['64:ff9b::/96', { embedded: 96 }],
  ['2002::/16', { embedded: 16 }],
  // Teredo hides the IPv4 address that it leads to.
  ['2001::/32', 'restricted'],
  ['fc00::/7', 'private'],
  ['fec0::/10', 'private'],
  ['2000::/3', 'public'],
];

/** `address` is canonical, as `canonicalHost` gives it. */
export function addressKind(address: string): AddressKind {
  const kind = RANGES.find(([range]) => inRange(address, range))?.[1] ?? 'restricted';
  if (typeof kind === 'string') return kind;
  const octets = [0, 8, 16, 24].map((at) =>
    Number.parseInt(
      bitsOf(address)
        .slice(kind.embedded + at)
        .slice(0, 8),
      2,
    ),
  );
  const carried = addressKind(octets.join('.'));
  // A translator's loopback is not ours.
  return carried === 'loopback' ? 'restricted' : carried;
}

/** `range` is a canonical address, a slash and a prefix length. */
export function inRange(address: string, range: string): boolean {
  const [base = '', length] = range.split('/');
  return isIPv4(base) === isIPv4(address) && bitsOf(address).startsWith(bitsOf(base).slice(0, Number(length)));
}

export function bitsOf(address: string): string {
  const binary = (parts: string[], radix: number, width: number): string =>
    parts.map((part) => Number.parseInt(part, radix).toString(2).padStart(width, '0')).join('');
  if (isIPv4(address)) return binary(address.split('.'), 10, 8);
  const [head = '', tail = ''] = address.split('::').map((half) => binary(half.split(':').filter(Boolean), 16, 16));
  return head.padEnd(128 - tail.length, '0') + tail;
}
