import type { VNode } from 'preact';

const PATHS = {
  overview: 'M3 12h4l3-7 4 14 3-7h4',
  skills: 'M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z',
  calls: 'M4 6h9M8 12h9M12 18h8',
  approvals: 'M12 3l8 3v6c0 4-3 7.5-8 9-5-1.5-8-5-8-9V6zM9 12l2 2 4-4',
  market: 'M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9',
  servers: 'M4 5h16v6H4zM4 13h16v6H4zM8 8h.01M8 16h.01',
  secrets: 'M5 11h14v9H5zM8 11V8a4 4 0 018 0v3',
  tokens: 'M11 12a4 4 0 10-8 0 4 4 0 008 0h10v4M17 12v3',
  audit: 'M6 3h9l4 4v14H6zM10 12h5M10 16h5',
  menu: 'M4 7h16M4 12h16M4 17h16',
  leave: 'M10 4H5v16h5M10 12h10M16 8l4 4-4 4',
  moon: 'M20 14A8 8 0 0110 4a8 8 0 1010 10z',
  sun: 'M16 12a4 4 0 10-8 0 4 4 0 008 0M12 3v2M12 19v2M3 12h2M19 12h2M6 6l1 1M17 17l1 1M6 18l1-1M17 7l1-1',
  empty: 'M4 13l3-8h10l3 8v6H4zM4 13h5l1 2h4l1-2h5',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
