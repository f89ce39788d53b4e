export const llmKeys = {};
