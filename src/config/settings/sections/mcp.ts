import * as z from 'zod';
import { MCP_DEFAULTS, TOOL_MODES } from '../types/mcp.js';

export const mcpKeys = {
  mcp: z.strictObject({ tools: z.enum(TOOL_MODES).default(MCP_DEFAULTS.mcp.tools) }).prefault({}),
};
