export interface McpSettings {}

export const MCP_DEFAULTS: McpSettings = {};
