/** Since when no folder has held a skill, so that its record can be forgotten in time. */
export const removedSkills: string[] = ['ALTER TABLE releases ADD COLUMN missing_since BIGINT'];
