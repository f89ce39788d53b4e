export interface SecretSettings {}

export const SECRET_DEFAULTS: SecretSettings = {};
