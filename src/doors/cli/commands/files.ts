import type { Command } from 'commander';

export function addFiles(_program: Command): void {}
