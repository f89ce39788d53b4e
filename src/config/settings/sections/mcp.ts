import * as z from 'zod';
import { DEFAULTS, TOOL_MODES } from '../defaults.js';

export const mcpKeys = {
  mcp: z
    .strictObject({
      tools: z
        .enum(TOOL_MODES)
        .default(DEFAULTS.mcp.tools)
        .describe(
          '`all` lists a tool for each skill, and `search` lists a few tools that find and ' +
            'call skills. `auto` is as `all` up to 40 skills, counted after roles and tags, ' +
            'and then as `search`.',
        ),
    })
    .prefault({})
    .describe('How skills are offered to MCP clients.'),
};
