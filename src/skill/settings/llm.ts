export interface LlmSettings {}

export const LLM_DEFAULTS: LlmSettings = {};
