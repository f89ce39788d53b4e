export const marketKeys = {};
