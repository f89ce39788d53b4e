import type { Command } from 'commander';

export function addApprovals(_program: Command): void {}
