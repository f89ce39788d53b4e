export type McpTool = Record<string, never>;
