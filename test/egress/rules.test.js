import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { canonicalHost, checkHostPattern } from '../../src/config/host-pattern.js';
import { addressKind } from '../../src/egress/address-kind.js';
import { Allowlist } from '../../src/egress/allowlist.js';
import { chooseProxy } from '../../src/egress/proxy-choice.js';

describe('host patterns', () => {
  test.each([
    [' API.Example.COM. ', 'api.example.com'],
    ['\ufeffexample.com\u00a0', 'example.com'],
    ['db.example.com : 05432', 'db.example.com:5432'],
    ['example.com:80', 'example.com:80'],
    ['example.com：443', 'example.com:443'],
    ['*.Bücher.example:443', '*.xn--bcher-kva.example:443'],
    ['*.example.co.uk', '*.example.co.uk'],
    ['my_service', 'my_service'],
    ['0:0:0:0:0:0:0:1', '[::1]'],
    ['[2001:DB8::0:1]:443', '[2001:db8::1]:443'],
    ['::ffff:10.0.0.1', '10.0.0.1'],
  ])('%j is spelt %s', (text, pattern) => {
    expect(checkHostPattern(text)).toEqual({ pattern });
  });

  test.each([
    ['https://me:hunter2@api.example.com:8443/v1?key=hunter2', 'Write api.example.com:8443.'],
    ['api.example.com/v1', 'Write api.example.com.'],
    ['*', 'List the hosts'],
    ['*:443', 'List the hosts'],
    ['*.com', '*.example.com'],
    ['*.CO.uk.', '*.example.co.uk'],
    ['api.*.example.com', 'Write a name'],
    ['*example.com', 'Write a name'],
    ['*.10.0.0.1', 'Write a name'],
    ['a.example.com, b.example.com', 'Write a name'],
    ['a..example.com', 'Write a name'],
    ['', 'Write a name'],
    ['10.0.0.0/8', 'List each address'],
    ['010.0.0.1', '8.0.0.1'],
    ['8080', 'four decimal numbers'],
    ['example.com:', '1 to 65535'],
    ['example.com:65536', '1 to 65535'],
  ])('%j is refused with a fix', (text, fix) => {
    const verdict = checkHostPattern(text);
    expect(verdict.fix).toContain(fix);
    expect(JSON.stringify(verdict)).not.toContain('hunter2');
  });

  test('any text gets an answer, and an accepted spelling is final', () => {
    const piece = fc.constantFrom(
      '*.',
      'a',
      'É',
      '.',
      '。',
      ':',
      '::',
      '[',
      ']',
      '0',
      '1',
      '0x',
      'ffff',
      '%',
      ' ',
      '/',
    );
    const text = fc.array(piece, { maxLength: 8 }).map((pieces) => pieces.join(''));
    fc.assert(
      fc.property(text, (entry) => {
        const { pattern, fix } = checkHostPattern(entry);
        return pattern === undefined ? fix.length > 0 : checkHostPattern(pattern).pattern === pattern;
      }),
      { seed: 1, numRuns: 5000 },
    );
  });
});

const ADDRESSES = {
  loopback: ['127.0.0.1', '127.9.9.9', '::1', '::ffff:127.0.0.1', '2130706433', '0x7f.1', '0177.0.0.1', '127.1'],
  restricted: [
    '169.254.169.254',
    '0xa9fea9fe',
    '::ffff:a9fe:a9fe',
    'fe80::1',
    'fd00:ec2::254',
    '100.100.100.200',
    '0.0.0.0',
    '0',
    '::',
    '224.0.0.1',
    '255.255.255.255',
    'ff02::1',
    '::127.0.0.1',
    '2001::1',
    '64:ff9b::169.254.169.254',
    '64:ff9b::7f00:1',
    '64:ff9b:1::a00:1',
    '2002:a9fe:a9fe::',
  ],
  private: [
    '10.1.2.3',
    '172.16.0.0',
    '172.31.255.255',
    '192.168.0.1',
    '100.64.0.1',
    'fd12::1',
    '::ffff:10.0.0.1',
    '64:ff9b::192.168.0.1',
    '2002:a00:1::1',
  ],
  public: ['203.0.113.7', '172.15.255.255', '172.32.0.0', '2001:db8::1', '::ffff:203.0.113.7', '64:ff9b::203.0.113.7'],
};

describe('address rules', () => {
  const cases = Object.entries(ADDRESSES).flatMap(([kind, list]) => list.map((address) => [address, kind]));

  test.each(cases)('%s is %s', (text, kind) => {
    const address = canonicalHost(text);
    const admits = (...hosts) => new Allowlist(hosts).admits('api.example.com', address, 443);
    expect(addressKind(address)).toBe(kind);
    expect(admits('*.example.com')).toBe(kind === 'public');
    expect(admits('api.example.com')).toBe(kind === 'public' || kind === 'private');
    expect(admits('api.example.com', address)).toBe(true);
    expect(admits(address)).toBe(false);
  });

  test('a wildcard covers subdomains only, and a port only itself', () => {
    const list = new Allowlist(['*.example.com', 'db.example.org:5432']);
    expect(list.listing('a.b.example.com', 1)).toBe('wildcard');
    expect(list.listing('db.example.org', 5432)).toBe('exact');
    for (const host of ['example.com', 'badexample.com', 'a.example.com.example.net', 'db.example.org']) {
      expect(list.listing(host, 443)).toBeUndefined();
    }
  });

  test('localhost and its addresses stand for each other, port by port', () => {
    expect(new Allowlist(['localhost:80']).admits('::1', '::1', 80)).toBe(true);
    expect(new Allowlist(['localhost:80']).admits('127.0.0.2', '127.0.0.2', 80)).toBe(false);
    expect(new Allowlist(['127.0.0.1:80']).admits('localhost', '127.0.0.1', 80)).toBe(true);
    expect(new Allowlist(['127.0.0.1:80']).admits('localhost', '::1', 80)).toBe(false);
    expect(new Allowlist(['localhost:80', 'example.com']).admits('example.com', '127.0.0.1', 81)).toBe(false);
  });
});

describe('choosing a proxy', () => {
  const both = { HTTPS_PROXY: 'http://secure.test:1', http_proxy: 'plain.test:1' };
  const choose = (env, port = 443, addresses = ['203.0.113.7']) =>
    chooseProxy(env, { host: 'api.example.com', port, addresses })?.hostname;

  test('the port picks the variable', () => {
    expect([443, 80, 5432].map((port) => choose(both, port))).toEqual(['secure.test', 'plain.test', 'secure.test']);
    expect(choose({ HTTP_PROXY: 'plain.test' })).toBeUndefined();
  });

  test.each(['*', 'Example.com', 'a.test, .example.com', '*.example.com', 'api.example.com:443', '203.0.113.0/24'])(
    'NO_PROXY=%s exempts',
    (NO_PROXY) => expect(choose({ ...both, NO_PROXY })).toBeUndefined(),
  );

  test.each(['', 'ample.com', 'api.example.com:80', '203.0.112.0/24', '203.0.113.0/', '::/0'])(
    'NO_PROXY=%s does not',
    (NO_PROXY) => expect(choose({ ...both, NO_PROXY })).toBe('secure.test'),
  );

  test('loopback is never proxied', () => expect(choose(both, 443, ['127.0.0.1'])).toBeUndefined());

  test('a proxy of another kind is an error that does not repeat it', () => {
    expect(() => choose({ HTTPS_PROXY: 'socks5://me:hunter2@proxy.test' })).toThrow(
      /^Skillyard's HTTPS_PROXY must be an http:\/\/ or https:\/\/ URL\.$/,
    );
  });
});
