import type { Command } from 'commander';

export function addMigrate(_program: Command): void {}
