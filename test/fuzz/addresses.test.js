import { BlockList, isIP, isIPv4, SocketAddress } from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalHost, checkHostPattern, formatHost, splitPort } from '../../src/config/host-pattern.js';
import { addressKind, inRange } from '../../src/egress/address-kind.js';
import { Allowlist } from '../../src/egress/allowlist.js';
import { addressBytes, decodeEndpoint, encodeEndpoint } from '../../src/sandbox/programs/socket-address.js';
import { AF } from '../../src/sandbox/programs/socket-constants.js';
import { formatTest } from '../../src/schema/formats.js';
import { runs } from '../properties/runs.js';
import { joined, latin1, sometimesMutated } from './inputs.js';

const TOKENS = [...Array.from('.:[]@/\\#?%*- \t\n。．：ß①\u00ad\u200d'), '::', '..', '0x', 'xn--', '%2e', '::ffff:'];
const MAPPED = '00000000000000000000ffff';

/** Hex digits that start as one of `starts` does, and are often zero or all ones after it, where ranges end. */
function hexOf(bytes, starts) {
  const rest = fc.array(fc.oneof(fc.constantFrom(0, 0, 1, 255), fc.nat(255)), { minLength: bytes, maxLength: bytes });
  return fc
    .tuple(fc.constantFrom('', ...starts), rest)
    .map(([start, all]) => start + Buffer.from(all).toString('hex').slice(start.length));
}
const hex4 = hexOf(4, ['7f', '0a', 'a9fe', 'ac', 'ac1', 'c0a8', 'c000', '64', '646464c8', 'c61', 'e', 'df']);
const hex6 = fc.oneof(
  hexOf(16, ['0'.repeat(24), '0'.repeat(30), '2', '20010000', 'f', 'fd', 'fe8', 'fec', 'fd000ec2', 'ff']),
  joined(fc.constantFrom(MAPPED, '0064ff9b0000000000000000'), hex4),
);
const dotted = (hex) => Buffer.from(hex, 'hex').join('.');
const grouped = (hex) => hex.match(/.{4}/g).join(':');
const familyOf = (address) => (isIPv4(address) ? 'ipv4' : 'ipv6');
/** As libuv writes it. */
const systemForm = (address) => new SocketAddress({ address, family: familyOf(address) }).address;
const address = fc.oneof(hex4.map(dotted), hex6.map(grouped).map(canonicalHost));
const port = fc.nat(65_535);

function blockList(...ranges) {
  const list = new BlockList();
  for (const [base, length] of ranges.map((range) => range.split('/'))) list.addSubnet(base, +length, familyOf(base));
  return (each) => list.check(each, familyOf(each));
}

test('a sockaddr is read as the kernel would read it, or not at all', () => {
  const written = fc.oneof(
    joined(fc.constant('0200'), hexOf(2, []), hex4, hexOf(8, [])),
    joined(fc.constant('0a00'), hexOf(6, []), hex6, hexOf(4, [])),
  );
  const sockaddr = sometimesMutated(written.map((hex) => Buffer.from(hex, 'hex').toString('latin1'))).map(latin1);
  fc.assert(
    fc.property(sockaddr, (bytes) => {
      const [hex, endpoint] = [bytes.toString('hex'), decodeEndpoint(bytes)];
      const isV4 = hex.startsWith('0200') && bytes.length >= 16;
      if (!isV4 && !(hex.startsWith('0a00') && bytes.length >= 24)) {
        expect(endpoint).toBeUndefined();
        return;
      }
      const raw = isV4 ? hex.slice(8, 16) : hex.slice(16, 48).replace(new RegExp(`^${MAPPED}`), '');
      expect(systemForm(endpoint.address)).toBe(systemForm(raw.length === 8 ? dotted(raw) : grouped(raw)));
      expect(endpoint.port).toBe(Number.parseInt(hex.slice(4, 8), 16));
      // The rules compare addresses as text.
      expect(canonicalHost(endpoint.address)).toBe(endpoint.address);
      expect(addressBytes(endpoint.address).toString('hex')).toBe(raw);
      for (const family of [AF.INET, AF.INET6])
        expect(decodeEndpoint(encodeEndpoint(endpoint, family))).toEqual(endpoint);
    }),
    runs(500),
  );
});

test('an address lies in a range just where Node says so', () => {
  fc.assert(
    fc.property(address, address, fc.oneof(fc.nat(12), fc.nat(128)), (one, base, bits) => {
      const range = `${base}/${bits % (isIPv4(base) ? 33 : 129)}`;
      expect(inRange(one, range)).toBe(isIP(one) === isIP(base) && blockList(range)(one));
    }),
    runs(500),
  );
});

test('no address of this machine or its network is public, in any spelling or inside another address', () => {
  const isLoopback = blockList('127.0.0.0/8', '::1/128');
  const isRestricted = blockList('0.0.0.0/8', '169.254.0.0/16', '224.0.0.0/3', '::/128', 'fe80::/10', 'ff00::/8');
  const isInternal = blockList('10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', 'fc00::/7');
  const wildcard = new Allowlist(['*.example.com']);
  fc.assert(
    fc.property(address, (one) => {
      const kind = addressKind(one);
      expect(kind === 'loopback').toBe(isLoopback(one));
      if (isRestricted(one)) expect(kind).toBe('restricted');
      if (isInternal(one)) expect(kind).not.toBe('public');
      expect(wildcard.admits('a.example.com', one, 443)).toBe(kind === 'public');
    }),
    runs(300),
  );
  fc.assert(
    fc.property(hex4, (hex) => {
      const [plain, number] = [dotted(hex), Number.parseInt(hex, 16)];
      const octal = plain.replace(/\d+/g, (part) => `0${Number(part).toString(8)}`);
      for (const spelt of [`${plain}.`, `${number}`, `0X${hex}`, octal, `[::FFFF:${plain}]`, grouped(MAPPED + hex)])
        expect(canonicalHost(spelt)).toBe(plain);
      const kind = addressKind(plain).replace('loopback', 'restricted');
      for (const carrier of [`64:ff9b::${plain}`, `2002:${grouped(hex)}::1`])
        expect(addressKind(canonicalHost(carrier))).toBe(kind);
    }),
    runs(200),
  );
});

const name = fc.oneof(fc.domain(), fc.constantFrom('LOCALHOST', 'bücher.example', 'a_b.example.com.'));
const host = fc.oneof(name, fc.ipV4Extended(), fc.ipV6(), address.map(formatHost));

test('a host has one spelling, which a URL and an authority both keep', () => {
  fc.assert(
    fc.property(sometimesMutated(host, TOKENS), port, (text, number) => {
      const canonical = canonicalHost(text);
      if (canonical === undefined) return;
      expect(canonical).toMatch(/^[a-z\d_.:-]{1,253}$/);
      expect(canonicalHost(canonical)).toBe(canonical);
      const authority = formatHost(canonical, number);
      expect(new URL(`http://${authority}`).hostname).toBe(formatHost(canonical));
      expect(splitPort(authority)).toEqual({ name: formatHost(canonical), port: String(number) });
    }),
    runs(1000),
  );
});

test('a name with a letter such as ü is read the same however often it is read', () => {
  const isUrl = formatTest('url');
  for (let turn = 0; turn < 30_000; turn++)
    if (canonicalHost('bücher.example') !== 'xn--bcher-kva.example' || !isUrl('https://bücher.example'))
      expect.unreachable(`It was misread at turn ${turn}.`);
});

test('an allowed host is refused with a fix, or allows what it names and no lookalike', () => {
  const pattern = joined(
    fc.constantFrom('', '', '*.'),
    host,
    fc.oneof(
      fc.constant(''),
      port.map((each) => `:${each}`),
    ),
  );
  fc.assert(
    fc.property(sometimesMutated(pattern, TOKENS), (text) => {
      const checked = checkHostPattern(text);
      if (!checked.pattern) {
        expect(checked).toEqual({ message: expect.any(String), fix: expect.any(String) });
        return;
      }
      expect(checkHostPattern(checked.pattern)).toEqual(checked);
      const allowlist = new Allowlist([text]);
      const parts = splitPort(checked.pattern.replace('*', 'sub'));
      const [allowed, number] = [canonicalHost(parts.name), Number(parts.port ?? 1)];
      expect(allowlist.listing(allowed, number)).toBeDefined();
      expect(allowlist.listing(allowed, number + 1) === undefined).toBe(parts.port !== undefined);
      for (const other of [`${allowed}.invalid.test`, `not${allowed.replace(/^sub\./, '')}`])
        expect(allowlist.listing(other, number)).toBeUndefined();
    }),
    runs(1000),
  );
});
