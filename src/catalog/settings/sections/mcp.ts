export const mcpKeys = {};
