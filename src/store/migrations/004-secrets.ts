export const secrets: string[] = [];
