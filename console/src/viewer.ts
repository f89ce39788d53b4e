import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { get } from './api.js';

/** Who is signed in. It only decides what to show: the server decides what is allowed. */
export interface Viewer {
  id: string;
  roles: string[];
  admin: boolean;
  anonymous: boolean;
}

export const ViewerContext = createContext<Viewer>({ id: '', roles: [], admin: false, anonymous: true });

export function useViewer(): Viewer {
  return useContext(ViewerContext);
}

export async function fetchViewer(): Promise<Viewer> {
  const { id, roles } = await get<{ id: string; roles: string[] }>('v1/caller');
  return { id, roles, admin: roles.includes('admin'), anonymous: id === 'anonymous' };
}
