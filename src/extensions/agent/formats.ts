export const PROVIDER_FORMATS = ['openai', 'openai-responses', 'anthropic', 'gemini'] as const;
export const TOOL_FORMATS = [...PROVIDER_FORMATS, 'prompt'] as const;

export type ProviderFormat = (typeof PROVIDER_FORMATS)[number];
export type ToolFormat = (typeof TOOL_FORMATS)[number];
