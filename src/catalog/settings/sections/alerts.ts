export const alertKeys = {};
