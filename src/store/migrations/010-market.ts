export const market: string[] = [];
