export const workflows: string[] = [];
