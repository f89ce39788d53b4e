export const nodes: string[] = [];
