import type { SkillDetail, SkillListing } from '../../core/listing.js';
import type { Problem } from '../../core/problem.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { SearchOptions as Filters, SearchHit } from '../../search/search.js';
import { callerOf, SELF, type User } from './callers.js';
import { optionsOf } from './options.js';

export interface SearchOptions extends Filters {
  /** Finds only what this user may call. */
  as?: User;
}

export interface SkillMethods {
  list(options?: { tags?: readonly string[] }): Promise<SkillListing[]>;
  show(skill: string): Promise<SkillDetail>;
  /** The skills that fit a request, best first. */
  search(text: string, options?: SearchOptions): Promise<SearchHit[]>;
  /** Loads every skill, or the one named, in the sandbox. */
  check(skill?: string): Promise<{ checked: number; problems: Problem[] }>;
}

const checkList = optionsOf<{ tags?: readonly string[] }>('list', { tags: 'names' });
const checkSearch = optionsOf<SearchOptions>('search', {
  limit: 'checked-later',
  tags: 'names',
  group: 'text',
  as: 'checked-later',
});

export function skillMethods(runtime: Runtime): SkillMethods {
  return {
    list: async (options) => runtime.skills.list(SELF, checkList(options).tags),
    show: (skill) => runtime.skills.show(SELF, skill),
    async search(text, options) {
      const { as, ...filters } = checkSearch(options);
      return runtime.search.find(callerOf(as), text, filters);
    },
    check: (skill) => runtime.skills.check(SELF, skill),
  };
}
