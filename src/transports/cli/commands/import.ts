import type { Command } from 'commander';
import { addImportMcp } from './import-mcp.js';
import { addImportOpenapi } from './import-openapi.js';

export function addImport(program: Command): void {
  const parent = program.command('import').description('make skills of an OpenAPI document or an MCP server');
  addImportOpenapi(parent);
  addImportMcp(parent);
}
