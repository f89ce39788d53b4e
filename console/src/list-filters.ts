import { useLayoutEffect } from 'preact/hooks';
import { useDraft } from './drafts.js';
import { link } from './place.js';

/** For a section's list: remembers its filters, for `useListLink`. */
export function useKeptFilters(section: string, query: Record<string, string>): void {
  const [, keep] = useDraft(`filters:${section}`, {});
  useLayoutEffect(() => keep(query), [link([section], query)]);
}

/** Leads back to a section's list, as this tab last showed it. */
export function useListLink(section: string): string {
  const [query] = useDraft<Record<string, string>>(`filters:${section}`, {});
  return link([section], query);
}
