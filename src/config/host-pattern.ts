import { isIP } from 'node:net';

/** One entry of `allowed_hosts`. With `wildcard`, `host` is the name after `*.`. */
export interface HostPattern {
  host: string;
  wildcard: boolean;
  port: number | undefined;
}

interface Objection {
  message: string;
  fix: string;
}

const FORMS = 'Write a name (api.example.com), a name and port (db.example.com:5432), *.example.com or an IP address.';
const NAME = /^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$/;
/** A top-level domain, or a country's stand-in for one, such as co.uk. */
const REGISTRY = /^([^.]+|(ac|co|com|edu|go|gob|gov|ltd|mil|ne|net|nom|or|org|plc|sch)\.[a-z]{2})$/;
const MAX_NAME_LENGTH = 253;

/** Gives the one spelling of an `allowed_hosts` entry, or says what is wrong with it. */
export function checkHostPattern(text: string): { pattern: string } | { message: string; fix: string } {
  const parsed = parseHostPattern(text);
  if ('message' in parsed) return parsed;
  return { pattern: `${parsed.wildcard ? '*.' : ''}${formatHost(parsed.host, parsed.port)}` };
}

export function parseHostPattern(text: string): HostPattern | Objection {
  const entry = text.normalize('NFKC').trim();
  const shown = JSON.stringify(entry.slice(0, 300));
  if (/[/@?#]/.test(entry)) return objectToUrl(entry);
  const { name, port } = splitPort(entry);
  if (port !== undefined && !(/^\d{1,5}$/.test(port) && Number(port) >= 1 && Number(port) <= 65_535)) {
    return { message: `${shown} has no valid port.`, fix: 'Give a port from 1 to 65535, or none to allow them all.' };
  }
  if (name === '*') {
    return { message: `${shown} would allow every host.`, fix: 'List the hosts, or a domain as *.example.com.' };
  }
  const wildcard = name.startsWith('*.');
  const written = wildcard ? name.slice(2) : name;
  const host = canonicalHost(written);
  if (host === undefined || (wildcard && isIP(host))) return { message: `${shown} is not a host.`, fix: FORMS };
  if (isIP(host) === 4 && !written.includes(':') && written.replace(/\.$/, '') !== host) {
    return {
      message: `${shown} is an ambiguous way to write an address.`,
      fix: `Write four decimal numbers without leading zeros; as it stands it would mean ${host}.`,
    };
  }
  if (wildcard && REGISTRY.test(host)) {
    return {
      message: `${shown} would allow the hosts of anyone who has a name under .${host}.`,
      fix: `Name the domain, as in *.example.${host}.`,
    };
  }
  return { host, wildcard, port: port === undefined ? undefined : Number(port) };
}

/** `host` is canonical. Without a port, asks whether the pattern allows the host on any. */
export function matchesHost(pattern: HostPattern, host: string, port: number | undefined): boolean {
  if (port !== undefined && pattern.port !== undefined && pattern.port !== port) return false;
  return pattern.wildcard ? host.endsWith(`.${pattern.host}`) : host === pattern.host;
}

/** Lowercase ASCII with no trailing dot or brackets. Every spelling of an IPv4 address, mapped ones too, is dotted. */
export function canonicalHost(text: string): string | undefined {
  const bare = /^\[(.*:.*)\]$/.exec(text)?.[1] ?? text;
  if (bare.length > 4 * MAX_NAME_LENGTH || /[\s/\\@?#%[\]]/.test(bare)) return undefined;
  const host = URL.parse(`http://${formatHost(bare)}`)?.hostname.replace(/\.$/, '');
  if (host === undefined) return undefined;
  if (!host.startsWith('[')) return host.length <= MAX_NAME_LENGTH && NAME.test(host) ? host : undefined;
  const mapped = /^\[::ffff:(\w+):(\w+)\]$/.exec(host);
  return mapped ? canonicalHost(`0x${mapped[1]}${mapped[2]?.padStart(4, '0')}`) : host.slice(1, -1);
}

/** As a URL writes them: an IPv6 address goes in brackets. */
export function formatHost(host: string, port?: number): string {
  return `${host.includes(':') ? `[${host}]` : host}${port === undefined ? '' : `:${port}`}`;
}

/** The colons of an IPv6 address without brackets are its own. */
export function splitPort(text: string): { name: string; port: string | undefined } {
  const match = /^(\[.*\]|[^:]*):([^:]*)$/.exec(text);
  return { name: (match?.[1] ?? text).trim(), port: match?.[2]?.trim() };
}

/** Never repeats the text, since a URL may hold a password. */
function objectToUrl(entry: string): Objection {
  if (/^[\d.:a-f]+\/\d+$/i.test(entry)) {
    return { message: 'A range of addresses cannot be allowed.', fix: 'List each address, or a name.' };
  }
  const url = entry.includes('://') ? entry : `http://${entry}`;
  const host = URL.parse(url)?.host ?? '';
  return {
    message: 'An allowed host is not a URL: it has no scheme, user or path.',
    fix: host ? `Write ${host}.` : FORMS,
  };
}
