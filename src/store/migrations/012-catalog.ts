export const catalog: string[] = [];
