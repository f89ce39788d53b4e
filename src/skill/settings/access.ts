export interface AccessSettings {}

export const ACCESS_DEFAULTS: AccessSettings = {};
