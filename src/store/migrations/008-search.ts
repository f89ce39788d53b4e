export const search: string[] = [];
