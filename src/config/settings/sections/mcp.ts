import * as z from 'zod';
import { DEFAULTS, TOOL_MODES } from '../defaults.js';

export const mcpKeys = {
  mcp: z.strictObject({ tools: z.enum(TOOL_MODES).default(DEFAULTS.mcp.tools) }).prefault({}),
};
