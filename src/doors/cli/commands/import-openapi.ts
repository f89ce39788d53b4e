import type { Command } from 'commander';

export function addImportOpenapi(_parent: Command): void {}
