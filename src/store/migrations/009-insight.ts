export const insight: string[] = [];
