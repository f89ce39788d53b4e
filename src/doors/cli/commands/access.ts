import type { Command } from 'commander';

export function addAccess(_program: Command): void {}
