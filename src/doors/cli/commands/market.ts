import type { Command } from 'commander';

export function addMarket(_program: Command): void {}
