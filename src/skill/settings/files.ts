export interface FileSettings {}

export const FILE_DEFAULTS: FileSettings = {};
