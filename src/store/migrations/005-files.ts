export const files: string[] = [];
