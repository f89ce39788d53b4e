import type { Command } from 'commander';

export function addSecrets(_program: Command): void {}
