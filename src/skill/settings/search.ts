export interface SearchSettings {}

export const SEARCH_DEFAULTS: SearchSettings = {};
