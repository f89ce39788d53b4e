// Runs the probe and the containment suite under QEMU, on Debian 12's kernel.
// Usage: npm run test:kernels -- [x64] [arm64] [--name PATTERN]
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { makeImage } from './image.js';

const MACHINES = {
  x64: { qemu: 'qemu-system-x86_64', board: ['-machine', 'q35', '-cpu', 'Nehalem'], terminal: 'ttyS0' },
  arm64: { qemu: 'qemu-system-aarch64', board: ['-machine', 'virt', '-cpu', 'cortex-a72'], terminal: 'ttyAMA0' },
};
/** The suite for programs is left out: Debian 13's Node refuses the name of its abstract socket. */
const SUITE = 'test/sandbox/containment.long.test.js';

const { values, positionals } = parseArgs({ allowPositionals: true, options: { name: { type: 'string' } } });
const architectures = positionals.length > 0 ? positionals : Object.keys(MACHINES);
for (const arch of architectures) {
  if (!Object.hasOwn(MACHINES, arch)) stop(`There is no machine for "${arch}". Name x64 or arm64.`);
  for (const program of [MACHINES[arch].qemu, 'mmdebstrap', 'mke2fs']) {
    if (spawnSync(program, ['--version']).error)
      stop(`${program} was not found. Run: apt install qemu-system-x86 qemu-system-arm mmdebstrap e2fsprogs`);
  }
}
for (const arch of architectures) {
  const passed = await boot(MACHINES[arch], makeImage(join(tmpdir(), 'skillyard-kernels', arch), arch));
  console.log(`${arch}: ${passed ? 'passed' : 'FAILED'}`);
  if (!passed) process.exitCode = 1;
}

async function boot({ qemu, board, terminal }, { kernel, disk }) {
  const init = `init=/usr/bin/dash -- /init.sh ${SUITE} ${values.name ? `-t "${values.name}"` : ''}`;
  const args = [
    [...board, '-smp', '1', '-m', '2G', '-nic', 'none', '-no-reboot'],
    ['-display', 'none', '-monitor', 'none', '-serial', 'stdio'],
    // The guest's clock counts its instructions, so timeouts hold however slow the emulation is.
    ['-icount', 'shift=0', '-rtc', 'clock=vm'],
    ['-drive', `file=${disk},format=raw,if=none,id=root,cache=unsafe`, '-device', 'nvme,drive=root,serial=root'],
    ['-kernel', kernel, '-append', `console=${terminal} root=/dev/nvme0n1 rootwait rw quiet panic=-1 ${init}`],
  ].flat();
  const child = spawn(qemu, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  let printed = '';
  child.stdout.on('data', (text) => (printed += text)).pipe(process.stdout, { end: false });
  await once(child, 'close');
  return /^Finished with status 0\s/m.test(printed);
}

function stop(message) {
  console.error(message);
  process.exit(2);
}
