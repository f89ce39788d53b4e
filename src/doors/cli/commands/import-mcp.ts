import type { Command } from 'commander';

export function addImportMcp(_parent: Command): void {}
