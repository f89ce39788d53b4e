/** How a submission differed from the current version when it was decided, as JSON. */
export const comparisons: string[] = ['ALTER TABLE submissions ADD COLUMN comparison TEXT'];
