import { OPERATIONS } from '../../operations/table.js';

/** The build replaces this module with the list itself, so that a yard opens without loading the table. */
export const METHOD_NAMES: readonly string[] = OPERATIONS.flatMap(({ method }) => method ?? []);
