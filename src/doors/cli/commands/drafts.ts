import type { Command } from 'commander';

export function addDrafts(_program: Command): void {}
