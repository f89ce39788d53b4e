/** How much of a call's result a model is shown at once. */
export const RESULT_CHARS = { least: 200, usual: 20_000 };
