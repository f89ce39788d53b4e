import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { systemBundle } from '../confine/host-trust.js';
import { grants, SYSTEM_FILES } from '../confine/linux.js';
import type { PathGrant } from '../launcher/plan.js';

/** Not `src`, where images keep their application, nor `etc` and `var`. */
const PREFIX_FOLDERS = ['bin', 'sbin', 'lib', 'lib32', 'lib64', 'libexec', 'share', 'include'];
const PROGRAM_FOLDERS = ['/', '/usr', '/usr/local'].flatMap((prefix) =>
  PREFIX_FOLDERS.map((name) => join(prefix, name)),
);

/**
 * Settings that hold no secret. Those of git, pip, npm and the like may hold tokens, and stay out. So do `hosts`,
 * `resolv.conf` and `nsswitch.conf`: without them every resolver asks 127.0.0.1, which is the supervisor.
 */
const PUBLIC_SETTINGS = [
  ['passwd', 'group', 'localtime', 'timezone', 'locale.alias', 'os-release', 'debian_version', 'services', 'protocols'],
  ['ld.so.conf', 'ld.so.conf.d', 'alternatives', 'mime.types', 'magic', 'terminfo', 'papersize', 'fonts'],
  ['ssl/openssl.cnf', 'pki/tls/openssl.cnf', 'crypto-policies', 'gnutls/config', 'ssl/certs/java/cacerts'],
  ['chromium.d', 'libreoffice', 'ghostscript', 'groff', 'texmf', 'perl', 'xml', 'sgml'],
]
  .flat()
  .map((name) => join('/etc', name));
const VERSIONED_SETTINGS = /^(python3[\d.]*|ImageMagick-\d+|java-\d+-openjdk)$/;
const PUBLIC_STATE = [
  ['/var/cache/fontconfig', '/var/lib/libreoffice', '/var/spool/libreoffice', '/var/lib/ghostscript', '/var/lib/texmf'],
  ['/sys/devices/system/cpu'],
].flat();

export interface SystemAccess {
  /** Further folders of programs that the operator has named, such as a conda environment. */
  places: readonly string[];
  /** Folders that must stay unreadable although they may lie among the programs: the project and its state. */
  hidden: readonly string[];
}

/** What programs read and run of the machine. Each grant is optional, since machines differ. */
export function systemGrants(access: SystemAccess): PathGrant[] {
  const versioned = readdirSync('/etc').filter((name) => VERSIONED_SETTINGS.test(name));
  const settings = [...PUBLIC_SETTINGS, ...versioned.map((name) => join('/etc', name)), ...PUBLIC_STATE];
  // Folders of certificates often hold private keys too, so only the bundle is granted.
  const bundles = [systemBundle(), '/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt'];
  return [
    ...runnablePaths(access).map((path) => grantByType(path, 'programs', 'program')),
    ...around([...settings, ...bundles.flatMap((path) => path ?? [])], access.hidden).map((path) =>
      grantByType(path, 'folder', 'file'),
    ),
    ...grants('file', [...SYSTEM_FILES, '/dev/random']),
    ...grants('device', ['/dev/null', '/dev/zero', '/dev/full']),
  ];
}

/** The real paths beneath which a tree may run programs. */
export function runnablePaths({ places, hidden }: SystemAccess): string[] {
  return around([...PROGRAM_FOLDERS, ...places], hidden);
}

/** The folders of a tree's `PATH`. */
export function searchPath(places: readonly string[]): string[] {
  const bins = places.map((place) => (existsSync(join(place, 'bin')) ? join(place, 'bin') : place));
  return [...bins, '/usr/local/bin', '/usr/bin', '/bin', '/usr/local/sbin', '/usr/sbin', '/sbin'];
}

/** What programs expect to find set. `home` is a folder of the tree's own. */
export function programEnvironment(home: string, places: readonly string[]): Record<string, string> {
  const bundle = systemBundle();
  return {
    PATH: searchPath(places).join(':'),
    HOME: home,
    TMPDIR: home,
    LANG: 'C.UTF-8',
    // Otherwise bash takes a socket on its input for a remote login, and reads the machine's start-up files.
    SHLVL: '1',
    // Git stops, and wget complains, when their system-wide settings exist and cannot be read.
    GIT_CONFIG_NOSYSTEM: '1',
    SYSTEM_WGETRC: '/dev/null',
    ...(bundle && { SSL_CERT_FILE: bundle }),
  };
}

function around(paths: string[], hidden: readonly string[]): string[] {
  const secrets = realPaths(hidden);
  return realPaths(paths).flatMap((path) => leaveOut(path, secrets));
}

/** Landlock has no rule that denies, so a folder with a secret beneath it is granted by its other entries. */
function leaveOut(path: string, secrets: string[]): string[] {
  if (secrets.includes(path)) return [];
  if (!secrets.some((secret) => secret.startsWith(join(path, '/')))) return [path];
  return readdirSync(path, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() || entry.isFile())
    .flatMap(({ name }) => leaveOut(join(path, name), secrets));
}

function realPaths(paths: readonly string[]): string[] {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync.native(path)))];
}

function grantByType(path: string, ifFolder: PathGrant['kind'], ifFile: PathGrant['kind']): PathGrant {
  return { path, kind: statSync(path).isDirectory() ? ifFolder : ifFile };
}
