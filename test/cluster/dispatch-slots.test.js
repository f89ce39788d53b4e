import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MachineLoad } from '../../src/extensions/cluster/dispatch/machine-load.js';
import { slotsAllowed } from '../../src/extensions/cluster/dispatch/slots.js';
import { makeProject, writeFiles } from '../support/project.js';

const MIB = 1024 * 1024;

test('the tightest cgroup bounds the load, and cached files count as free', () => {
  const dir = makeProject({
    'cpu.max': '50000 100000\n',
    'cpu.stat': 'usage_usec 0\n',
    'memory.max': `${100 * MIB}\n`,
    'memory.current': `${95 * MIB}\n`,
    'memory.stat': `active_file 7\ninactive_file ${20 * MIB}\n`,
    'inner/cpu.max': 'max 100000\n',
    'inner/memory.max': 'max\n',
  });
  const load = new MachineLoad([join(dir, 'inner'), dir]);
  writeFiles(dir, { 'cpu.stat': 'usage_usec 60000000\n' });
  const reading = load.read();
  expect(load.cores).toBe(1);
  expect(reading).toMatchObject({ freeBytes: 25 * MIB, totalBytes: 100 * MIB });
  expect(reading.cpuBusy).toBeGreaterThan(1);
});

test('slots grow on an idle machine, and shrink on a busy or a full one', () => {
  const idle = { cpuBusy: 0.2, freeBytes: 4096 * MIB, totalBytes: 8192 * MIB };
  expect([0, 100, 1000].map((busy) => slotsAllowed(idle, 2, busy))).toEqual([8, 208, 1024]);
  expect([0, 100].map((busy) => slotsAllowed({ ...idle, cpuBusy: 0.95 }, 2, busy))).toEqual([8, 90]);
  expect(slotsAllowed({ ...idle, freeBytes: 300 * MIB }, 2, 100)).toBe(1);
});
