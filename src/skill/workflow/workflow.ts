export type Workflow = Record<string, never>;
