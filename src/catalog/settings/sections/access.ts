export const accessKeys = {};
