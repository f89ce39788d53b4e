export type HttpTemplate = Record<string, never>;
