export const chat: string[] = [];
