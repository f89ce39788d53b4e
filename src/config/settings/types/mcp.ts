export const TOOL_MODES = ['all', 'search', 'auto'] as const;
export type ToolMode = (typeof TOOL_MODES)[number];

export interface McpSettings {
  mcp: {
    /** Whether MCP clients see a tool for each skill, or a few tools that find and call skills. */
    tools: ToolMode;
  };
}

export const MCP_DEFAULTS: McpSettings = { mcp: { tools: 'auto' } };
