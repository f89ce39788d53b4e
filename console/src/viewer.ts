import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { get } from './api.js';

/** Who is signed in. It only decides what to show: the server decides what is allowed. */
export interface Viewer {
  id: string;
  tenant?: string | undefined;
  roles: string[];
  admin: boolean;
  anonymous: boolean;
}

export const ViewerContext = createContext<Viewer>({ id: '', roles: [], admin: false, anonymous: true });

export function useViewer(): Viewer {
  return useContext(ViewerContext);
}

export async function fetchViewer(): Promise<Viewer> {
  const { id, tenant, roles } = await get<Pick<Viewer, 'id' | 'tenant' | 'roles'>>('v1/caller');
  return { id, tenant, roles, admin: roles.includes('admin'), anonymous: id === 'anonymous' };
}
