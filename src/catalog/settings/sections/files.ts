export const fileKeys = {};
