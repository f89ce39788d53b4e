export const secretKeys = {};
