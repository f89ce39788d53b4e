import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));
const DEBIAN_ARCH = { x64: 'amd64', arm64: 'arm64' };
/** Debian 12's own Node is too old, so the programs around its kernel are Debian 13's. */
const PROGRAMS = 'base-files bash busybox coreutils dash nodejs python3 tzdata';
const CHECKOUT = ['dist', 'src', 'test/egress', 'test/sandbox', 'test/support', 'vitest.config.js'];

/** Gives Debian 12's kernel, and a disk with this checkout. What was downloaded into `dir` is used again. */
export function makeImage(dir, arch) {
  const debian = DEBIAN_ARCH[arch];
  // The cloud kernel has NVMe and ext4 built in, so it boots without an initial RAM disk.
  const boot = join(unpack(join(dir, 'kernel'), 'bookworm', debian, `linux-image-cloud-${debian}`), 'boot');
  const root = unpack(join(dir, 'root'), 'trixie', debian, PROGRAMS);

  const checkout = join(root, 'skillyard');
  for (const name of [...CHECKOUT, 'package.json', 'package-lock.json']) {
    rmSync(join(checkout, name), { recursive: true, force: true });
    cpSync(join(ROOT, name), join(checkout, name), { recursive: true });
  }
  const platform = ['--os=linux', `--cpu=${arch}`, '--libc=glibc'];
  run('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', '--prefer-offline', ...platform], checkout);
  cpSync(new URL('init.sh', import.meta.url), join(root, 'init.sh'));

  const disk = join(dir, 'disk.img');
  rmSync(disk, { force: true });
  run('mke2fs', ['-q', '-t', 'ext4', '-O', '^has_journal', '-d', root, disk, '3G']);
  const kernel = readdirSync(boot).find((name) => name.startsWith('vmlinuz'));
  return { kernel: join(boot, kernel), disk };
}

/** Runs none of the packages' scripts, so it works for another processor. */
function unpack(folder, release, arch, packages) {
  if (existsSync(folder)) return folder;
  const draft = `${folder}.draft`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true });
  const source = `deb http://deb.debian.org/debian ${release} main`;
  const options = ['--quiet', '--variant=extract', '--skip=check/qemu', `--arch=${arch}`, `--include=${packages}`];
  run('mmdebstrap', [...options, '--keyring=/usr/share/keyrings/debian-archive-keyring.gpg', release, draft, source]);
  renameSync(draft, folder);
  return folder;
}

function run(program, args, cwd) {
  execFileSync(program, args, { cwd, stdio: ['ignore', 'inherit', 'inherit'] });
}
