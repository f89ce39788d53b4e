import type { Command } from 'commander';

export function addPackages(_program: Command): void {}
