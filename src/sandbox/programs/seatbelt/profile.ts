// No part of this has been run on macOS. The probe decides whether it holds.
import { Profile, realPaths, SYSTEM_FILES, SYSTEM_FOLDERS } from '../../confine/seatbelt.js';
import type { PathGrant } from '../../launcher/plan.js';
import type { TreeLaunch } from '../launch-tree.js';
import { runnablePaths } from '../system-grants.js';

/** `/usr/bin/git` and its like are stubs for Apple's developer tools. Homebrew is a place that the operator names. */
const DEVELOPER_TOOLS = ['/Library/Developer/CommandLineTools', '/Applications/Xcode.app'];
const PUBLIC_SETTINGS = ['/private/var/select', '/private/etc/ssl/cert.pem', '/private/etc/ssl/openssl.cnf'];
const DEVICES = ['/dev/null', '/dev/zero'];

/** The command that starts a tree, which can connect only to the proxy on this port and to sockets in its own folders. */
export function seatbeltCommand(launch: TreeLaunch, proxyPort: number): string[] {
  const { scratch, measured = [], writable = [], grants = [], optionalGrants = [] } = launch;
  const granted = (...kinds: PathGrant['kind'][]): string[] =>
    realPaths([...grants, ...optionalGrants].filter(({ kind }) => kinds.includes(kind)).map(({ path }) => path));
  const own = [
    ...realPaths([...[scratch, ...measured].map(({ folder }) => folder), ...writable]),
    ...granted('workspace'),
  ];
  const system = [...runnablePaths(launch), ...realPaths(DEVELOPER_TOOLS)];

  const profile = new Profile('same-sandbox');
  profile.add('(allow process-fork)', `(allow network-outbound (remote tcp "localhost:${proxyPort}"))`);
  profile.allow('file-read* file-map-executable', {
    files: SYSTEM_FILES,
    folders: [...SYSTEM_FOLDERS, ...PUBLIC_SETTINGS, ...system],
  });
  profile.allow('process-exec', { folders: system });
  profile.allow('file-read* file-write-data', { files: DEVICES, folders: ['/dev/fd'] });
  profile.deny('file-read* file-map-executable process-exec', { folders: realPaths(launch.hidden) });
  // After the denial, since a tree's own folders lie within the hidden state folder.
  const runnable = { files: granted('program'), folders: [...granted('programs'), ...own] };
  profile.allow('file-read* file-map-executable process-exec', runnable);
  profile.allow('file-read* file-map-executable', {
    files: [...granted('file', 'listing'), ...realPaths(launch.cwd ? [launch.cwd] : [])],
    folders: granted('folder', 'removal'),
  });
  profile.allow('file-write* network-bind network-inbound network-outbound', { folders: own });
  profile.allow('file-write-unlink', { folders: granted('removal') });
  profile.add('(allow system-socket (socket-domain AF_UNIX))', '(deny file-link)', '(deny file-write-setugid)');
  return profile.command(launch.argv);
}
