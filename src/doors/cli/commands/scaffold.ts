import type { Command } from 'commander';

export function addScaffold(_program: Command): void {}
