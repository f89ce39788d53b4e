import { useEffect, useState } from 'preact/hooks';

/** Where the user is. It lives after the `#`, so the server has one page to serve. */
export interface Place {
  parts: string[];
  query: Record<string, string>;
}

export function link(parts: string[], query: Record<string, string | undefined> = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  const search = new URLSearchParams(given).toString();
  return `#/${parts.map((part) => encodeURIComponent(part).replaceAll('%40', '@')).join('/')}${search && `?${search}`}`;
}

/** Changes filters without a new entry in the history. */
export function setQuery(changes: Record<string, string | undefined>): void {
  const { parts, query } = currentPlace();
  history.replaceState(null, '', link(parts, { ...query, ...changes }));
  dispatchEvent(new HashChangeEvent('hashchange'));
}

export function usePlace(): Place {
  const [place, setPlace] = useState(currentPlace);
  useEffect(() => {
    const follow = (): void => setPlace(currentPlace());
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  return place;
}

function currentPlace(): Place {
  const [, route = '', search] = /^#?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return {
    parts: route.split('/').filter(Boolean).map(decode),
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
